package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.rows.Utf8;
import dev.featuresink.lance.format.BlobV2;
import dev.featuresink.lance.format.FileLayout;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Builds a column of strings, binaries or blobs. */
sealed class BytesBuilder extends ColumnBuilder permits JsonBuilder {
    private static final int SHORT_BYTES = 64;

    private final Offsets offsets;
    private final Buffer values;
    private final boolean text;
    private final boolean blob;

    BytesBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        offsets = new Offsets(column, memory);
        values = memory.newBuffer();
        text = column.type().isAnyOf(LogicalTypeRoot.CHAR, LogicalTypeRoot.VARCHAR);
        blob = FileLayout.isBlob(column.field()) && !BlobV2.is(column.field());
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        if (text) {
            setString(index, (BinaryStringData) cells.getString(at));
            return;
        }
        int length;
        if (cells.isBinaryForm()) {
            // Flink lays bytes out as it does strings, and only getString spares the copy.
            length = copy(index, (BinaryStringData) cells.getString(at));
        } else {
            byte[] value = cells.getBinary(at);
            length = value.length;
            setBytes(index, value);
        }
        if (blob && length == 0) {
            throw column.refuse(
                    "holds blobs of at least 1 byte, but a row has 0. Lance misreads the blobs near"
                        + " an empty one: write null instead, or store the column as plain BYTES.");
        }
    }

    @Override
    void setValue(int index, RowData row, int at) {
        if (!text) {
            super.setValue(index, row, at);
        } else if (!(row instanceof BinaryRowData binary && setShortAscii(index, binary, at))) {
            setString(index, (BinaryStringData) row.getString(at));
        }
    }

    final void setBytes(int index, byte[] value) {
        int start = offsets.setLength(index, value.length);
        values.upTo((long) start + value.length).put(start, value);
    }

    /** Returns the value's length. */
    private int copy(int index, BinaryStringData value) {
        int length = value.getSizeInBytes();
        int start = offsets.setLength(index, length);
        values.put(start, value.getSegments(), value.getOffset(), length);
        return length;
    }

    private void setString(int index, BinaryStringData value) {
        if (value.getBinarySection() != null || !setAscii(index, value.getJavaObject())) {
            setEncoded(index, value);
        }
    }

    private void setEncoded(int index, BinaryStringData value) {
        int length = copy(index, value);
        int start = offsets.start(index);
        int bad = Utf8.firstInvalid(values.bytes(), start, start + length);
        if (bad >= 0) {
            throw column.refuse(
                    "holds UTF-8 text, but a row has the invalid byte 0x%02X at offset %d. Decode the text with its own charset, or store it as BYTES."
                            .formatted(values.bytes().get(bad), bad - start));
        }
    }

    /**
     * Copies a short string from a binary row a word at a time, without Flink's objects for it. Up
     * to 7 bytes lie in the field itself, and a longer string elsewhere, padded to whole words.
     */
    private boolean setShortAscii(int index, BinaryRowData row, int at) {
        long field = row.getLong(at);
        int length = field < 0 ? (int) (field >>> 56) & 0x7f : (int) field;
        if (length > SHORT_BYTES || row.getSegments().length > 1) {
            return false;
        }
        int start = offsets.setLength(index, length);
        if (field < 0) {
            values.putWord(start, field, length);
            return (field << 8 & Utf8.HIGH_BITS) == 0;
        }
        MemorySegment source = row.getSegments()[0];
        int from = row.getOffset() + (int) (field >> 32);
        long all = 0;
        for (int done = 0; done < length; done += Long.BYTES) {
            long word = source.getLong(from + done);
            values.putWord(start + done, word, Math.min(Long.BYTES, length - done));
            all |= word;
        }
        return (all & Utf8.HIGH_BITS) == 0;
    }

    /** Spares the usual Java string the copies that Flink makes to encode it. */
    private boolean setAscii(int index, String value) {
        return values.putAscii(offsets.setLength(index, value.length()), value);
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
