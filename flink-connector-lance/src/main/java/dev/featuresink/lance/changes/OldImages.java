package dev.featuresink.lance.changes;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;

/** The rows that one block replaces, on the heap. They are read in the order of their addresses. */
final class OldImages {
    private final long[] addresses;
    private final BinaryRowData[] images;

    private OldImages(long[] addresses, BinaryRowData[] images) {
        this.addresses = addresses;
        this.images = images;
    }

    /** The addresses may be in any order, with {@link KeyAddresses#NONE} between them. */
    static OldImages read(Snapshot version, RowType columns, long[] wanted) throws IOException {
        long[] addresses =
                Arrays.stream(wanted)
                        .filter(address -> address != KeyAddresses.NONE)
                        .sorted()
                        .toArray();
        RowSet set = new RowSet();
        Arrays.stream(addresses).forEach(set::add);
        BinaryRowData[] images = new BinaryRowData[addresses.length];
        RowDataSerializer binary = new RowDataSerializer(columns);
        try (SelectedRows rows = version.read(columns, set)) {
            for (int i = 0; i < images.length; i++) {
                images[i] = binary.toBinaryRow(requireNonNull(rows.next())).copy();
            }
        }
        return new OldImages(addresses, images);
    }

    BinaryRowData at(long address) {
        return images[Arrays.binarySearch(addresses, address)];
    }
}
