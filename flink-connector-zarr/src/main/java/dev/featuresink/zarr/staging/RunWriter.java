package dev.featuresink.zarr.staging;

import dev.featuresink.common.protocol.PendingFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import org.apache.flink.annotation.Internal;

/**
 * Stages a run: grid rows in their order, as the files {@code <name>.0}, {@code <name>.1} and so
 * on, each small enough to read whole. A file has a version, a flag that marks the last one, the
 * counts of rows that the writer dropped, rows, and a checksum.
 */
@Internal
public final class RunWriter {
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

    public RunWriter(Staging staging, String name) {
        this.staging = staging;
        this.name = name;
    }

    public void add(GridRow row) throws IOException {
        if (segmentBytes >= SEGMENT_BYTES) {
            flush(false, Drops.NONE);
        }
        segment.add(row);
        segmentBytes += row.plainSize();
        rows++;
    }

    public PendingFile finish(Drops drops) throws IOException {
        flush(true, drops);
        return new PendingFile(name, rows, bytes);
    }

    private void flush(boolean last, Drops drops) throws IOException {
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

    /** Of all of a file but its last four bytes. */
    public static int checksum(byte[] file) {
        CRC32 sum = new CRC32();
        sum.update(file, 0, file.length - Integer.BYTES);
        return (int) sum.getValue();
    }
}
