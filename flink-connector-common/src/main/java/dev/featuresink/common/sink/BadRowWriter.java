package dev.featuresink.common.sink;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.common.protocol.BadRowDirectory;
import dev.featuresink.common.protocol.BadRowFile;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.common.storage.ObjectStore;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Stages the rows that one writer skips, for {@link BadRowDirectory} to keep. */
final class BadRowWriter implements Closeable {
    private static final VersionedJson<Line> JSON = new VersionedJson<>("bad-row", 1, Line.class);
    private static final int FILE_BYTES = 4 << 20;

    private final SinkFormat format;
    private final @Nullable String path;
    private final int subtask;
    private final Supplier<FileOrigin> origin;
    private final List<BadRowFile> staged = new ArrayList<>();
    private ByteArrayOutputStream lines = new ByteArrayOutputStream();
    private @Nullable BadRowDirectory directory;
    private long rows;
    private long filesBegun;

    /**
     * One skipped row. The committer adds {@code checkpoint}.
     *
     * @param kind Flink's row kind, such as {@code INSERT}
     */
    record Line(String table, String reason, String kind, JsonNode row) {}

    BadRowWriter(
            SinkFormat format, @Nullable String path, int subtask, Supplier<FileOrigin> origin) {
        this.format = format;
        this.path = path;
        this.subtask = subtask;
        this.origin = origin;
    }

    void add(RowKind kind, JsonNode row, String reason) throws IOException {
        lines.writeBytes(JSON.encode(new Line(format.path(), reason, kind.name(), row)));
        lines.write('\n');
        rows++;
        if (lines.size() >= FILE_BYTES) {
            stage();
        }
    }

    /** Hands over every file since the last call. */
    List<BadRowFile> finishFiles() throws IOException {
        if (rows > 0) {
            stage();
        }
        List<BadRowFile> files = List.copyOf(staged);
        staged.clear();
        return files;
    }

    private void stage() throws IOException {
        if (directory == null) {
            if (path != null) {
                try (ObjectStore table = format.openStore()) {
                    BadRowDirectory.note(table, path);
                }
            }
            directory = BadRowDirectory.open(BadRowDirectory.locate(format.location(), path));
        }
        long n = filesBegun++;
        BadRowFile file =
                new BadRowFile(origin.get().stem(n) + ".pending", subtask + "-" + n, rows);
        staged.add(file);
        directory.stage(file, lines.toByteArray());
        lines = new ByteArrayOutputStream();
        rows = 0;
    }

    /** Deletes the files that were not handed over. */
    @Override
    public void close() throws IOException {
        if (directory != null) {
            try (BadRowDirectory closing = directory) {
                directory = null;
                closing.discard(staged);
            }
        }
    }
}
