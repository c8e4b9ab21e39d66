package dev.featuresink.zarr.staging;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.zarr.format.Elements;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * What a writer stages for the layout {@code table}. A block is one chunk's length of rows, as the
 * encoded chunks of every array. A remainder is any other number of rows, as one plain file.
 */
@Internal
public final class TableFiles {
    private static final String BLOCK = ".chunks";
    private static final int REMAINDER_VERSION = 1;

    private TableFiles() {}

    /** Stages the first rows of one slab for each array. */
    public static PendingFile write(
            Staging staging, String stem, List<StoredArray> arrays, List<Elements> slabs, int rows)
            throws IOException {
        if (arrays.stream().allMatch(array -> array.chunkLength() == rows)) {
            return writeBlock(staging, stem + BLOCK, arrays, slabs, rows);
        }
        int size = Integer.BYTES;
        for (int i = 0; i < arrays.size(); i++) {
            size += PlainEncoding.size(slabs.get(i), rows * arrays.get(i).rowSize());
        }
        ByteBuffer file = ByteBuffer.allocate(size).putInt(REMAINDER_VERSION);
        for (int i = 0; i < arrays.size(); i++) {
            PlainEncoding.write(slabs.get(i), rows * arrays.get(i).rowSize(), file);
        }
        staging.write(stem + ".rows", file.array());
        return new PendingFile(stem + ".rows", rows, size);
    }

    private static PendingFile writeBlock(
            Staging staging, String name, List<StoredArray> arrays, List<Elements> slabs, int rows)
            throws IOException {
        long bytes = 0;
        int part = 0;
        for (int i = 0; i < arrays.size(); i++) {
            for (int chunk = 0; chunk < arrays.get(i).chunksPerSlab(); chunk++) {
                bytes +=
                        staging.queueChunk(name + "." + part++, arrays.get(i), slabs.get(i), chunk);
            }
        }
        staging.flush();
        return new PendingFile(name, rows, bytes);
    }

    public static boolean isBlock(PendingFile file) {
        return file.name().endsWith(BLOCK);
    }

    public static List<String> partsOf(PendingFile block, List<StoredArray> arrays) {
        return IntStream.range(0, arrays.stream().mapToInt(StoredArray::chunksPerSlab).sum())
                .mapToObj(part -> block.name() + "." + part)
                .toList();
    }

    public static List<Elements> readBlock(
            Staging staging, PendingFile block, List<StoredArray> arrays) throws IOException {
        List<String> parts = partsOf(block, arrays);
        List<byte[]> contents = staging.read(parts);
        if (contents.stream().mapToLong(content -> content.length).sum() != block.bytes()) {
            throw staging.lost(block.name());
        }
        int part = 0;
        List<Elements> slabs = new ArrayList<>();
        for (StoredArray array : arrays) {
            Elements slab = array.newRows(array.chunkLength());
            for (int chunk = 0; chunk < array.chunksPerSlab(); chunk++, part++) {
                array.decode(contents.get(part), Staging.key(parts.get(part)), slab, chunk);
            }
            slabs.add(slab);
        }
        return slabs;
    }

    public static List<Elements> decodeRemainder(
            Staging staging, PendingFile file, byte[] stored, List<StoredArray> arrays) {
        ByteBuffer content = ByteBuffer.wrap(stored);
        if (content.remaining() != file.bytes() || content.getInt() != REMAINDER_VERSION) {
            throw staging.lost(file.name());
        }
        List<Elements> columns = new ArrayList<>();
        for (StoredArray array : arrays) {
            Elements rows = array.newRows((int) file.rows());
            PlainEncoding.read(content, rows, 0, (int) file.rows() * array.rowSize());
            columns.add(rows);
        }
        return columns;
    }
}
