package dev.featuresink.zarr.staging;

import dev.featuresink.common.protocol.PendingFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import org.apache.flink.annotation.Internal;

/**
 * Stages a sorted sequence of grid rows as the segments {@code <name>.0}, {@code <name>.1} and so
 * on, each small enough to read whole. A segment holds a version, a flag that marks the last
 * segment, the counts of rows that the writer dropped, the rows, and a checksum.
 */
@Internal
public final class SortedRowsWriter {
    public static final int VERSION = 1;
    private static final int SEGMENT_BYTES = 1 << 20;
    private static final int FRAME_BYTES = 2 * Integer.BYTES + 1 + 2 * Long.BYTES;

    private final Staging staging;
    private final String name;
    private final List<GridRow> segment = new ArrayList<>();
    private int segmentBytes;
    private int segments;
    private long rows;
    private long bytes;

    public SortedRowsWriter(Staging staging, String name) {
        this.staging = staging;
        this.name = name;
    }

    public void add(GridRow row) throws IOException {
        if (segmentBytes >= SEGMENT_BYTES) {
            flush(false, DroppedRows.NONE);
        }
        segment.add(row);
        segmentBytes += row.plainSize();
        rows++;
    }

    public PendingFile finish(DroppedRows drops) throws IOException {
        flush(true, drops);
        return new PendingFile(name, rows, bytes);
    }

    private void flush(boolean last, DroppedRows drops) throws IOException {
        ByteBuffer file = ByteBuffer.allocate(FRAME_BYTES + segmentBytes);
        file.putInt(VERSION)
                .put((byte) (last ? 1 : 0))
                .putLong(drops.late())
                .putLong(drops.offGrid());
        segment.forEach(row -> row.writeTo(file));
        file.putInt(checksum(file.array()));
        staging.write(name + "." + segments++, file.array());
        bytes += file.capacity();
        segment.clear();
        segmentBytes = 0;
    }

    /** The checksum of a segment, without the last four bytes, where the checksum is stored. */
    public static int checksum(byte[] file) {
        CRC32 sum = new CRC32();
        sum.update(file, 0, file.length - Integer.BYTES);
        return (int) sum.getValue();
    }
}
