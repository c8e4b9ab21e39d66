package dev.featuresink.lance.sink;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.sink.FormatWriter;
import java.io.IOException;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Drops deletes and retractions before they reach a writer, as {@code ignore-delete} asks. */
record WithoutDeletes(FormatWriter writer) implements FormatWriter {
    @Override
    public String layout() {
        return writer.layout();
    }

    @Override
    public void write(RowData change) throws IOException {
        if (!ChangeCheck.deletes(change)) {
            writer.write(change);
        }
    }

    @Override
    public List<PendingFile> finishFiles() throws IOException {
        return writer.finishFiles();
    }

    @Override
    public void close() throws IOException {
        writer.close();
    }
}
