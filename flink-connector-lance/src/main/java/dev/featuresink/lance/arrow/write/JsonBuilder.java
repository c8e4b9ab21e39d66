package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.rows.Utf8;
import dev.featuresink.lance.format.JsonbEncoder;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.arrow.memory.ArrowBuf;

/** Builds a column of Lance's binary JSON from strings. */
final class JsonBuilder extends ColumnBuilder {
    private final Offsets offsets;
    private final Buffer values;

    JsonBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        offsets = new Offsets(column, memory);
        values = memory.newBuffer();
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        byte[] text = cells.getString(at).toBytes();
        if (Utf8.firstInvalid(ByteBuffer.wrap(text), 0, text.length) >= 0) {
            throw column.refuse("holds JSON, but a row has text that is not UTF-8.");
        }
        byte[] stored;
        try {
            stored = JsonbEncoder.encode(new String(text, StandardCharsets.UTF_8));
        } catch (JsonbEncoder.UnstorableException e) {
            throw column.refuse(
                    "holds JSON, but a row has %s. Correct the value, or write null."
                            .formatted(e.getMessage()));
        }
        int start = offsets.setLength(index, stored.length);
        values.upTo((long) start + stored.length).put(start, stored);
    }

    @Override
    void setBlank(int index) {
        offsets.setLength(index, 0);
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        ArrowBuf starts = offsets.export(count);
        int length = offsets.start(count);
        parts.buffers.add(starts);
        parts.buffers.add(values.slice(length));
        parts.leaves.add(new BatchParts.Leaf(starts.capacity() + length, nestingBytes));
    }
}
