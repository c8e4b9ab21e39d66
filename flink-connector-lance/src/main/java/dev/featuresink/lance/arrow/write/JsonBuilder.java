package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.rows.Utf8;
import dev.featuresink.lance.format.JsonbEncoder;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.flink.table.data.RowData;

/** Builds a column of Lance's binary JSON from strings. */
final class JsonBuilder extends BytesBuilder {
    JsonBuilder(Column column, BatchMemory memory) {
        super(column, memory);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        setJson(index, cells.getString(at).toBytes());
    }

    @Override
    void setValue(int index, RowData row, int at) {
        setJson(index, row.getString(at).toBytes());
    }

    private void setJson(int index, byte[] text) {
        if (Utf8.firstInvalid(ByteBuffer.wrap(text), 0, text.length) >= 0) {
            throw column.refuse("holds JSON, but a row has text that is not UTF-8.");
        }
        try {
            setBytes(index, JsonbEncoder.encode(new String(text, StandardCharsets.UTF_8)));
        } catch (JsonbEncoder.UnstorableException e) {
            throw column.refuse(
                    "holds JSON, but a row has %s. Correct the value, or write null."
                            .formatted(e.getMessage()));
        }
    }
}
