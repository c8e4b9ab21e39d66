package dev.featuresink.common.faults;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.sink.FormatWriter;
import java.io.IOException;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** A real writer, for a test to change a part of. */
public class ForwardingWriter implements FormatWriter {
    private final FormatWriter real;

    protected ForwardingWriter(FormatWriter real) {
        this.real = real;
    }

    @Override
    public String layout() {
        return real.layout();
    }

    @Override
    public void write(RowData row) throws IOException {
        real.write(row);
    }

    @Override
    public void advance(long watermark) {
        real.advance(watermark);
    }

    @Override
    public long heldUntil() {
        return real.heldUntil();
    }

    @Override
    public List<PendingFile> finishFiles() throws IOException {
        return real.finishFiles();
    }

    @Override
    public void close() throws IOException {
        real.close();
    }
}
