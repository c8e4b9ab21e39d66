package dev.featuresink.lance.arrow.write;

import org.apache.arrow.memory.ArrowBuf;

/** Where each value of a string, binary, list or map column starts. */
final class Offsets {
    private final Buffer buffer;
    private final int width;

    Offsets(Column column, BatchMemory memory) {
        buffer = memory.newBuffer();
        width =
                switch (column.field().getType().getTypeID()) {
                    case LargeUtf8, LargeBinary, LargeList -> 8;
                    default -> 4;
                };
    }

    int start(int index) {
        return index == 0 ? 0 : buffer.getInt(index * width);
    }

    /** Gives a slot its length, and returns its start. */
    int setLength(int index, int length) {
        int start = start(index);
        long end = (long) start + length;
        if (end > Integer.MAX_VALUE) {
            throw new BatchMemory.FullException();
        }
        if (width == Long.BYTES) {
            buffer.putLong(index + 1, end);
        } else {
            buffer.putInt(index + 1, (int) end);
        }
        return start;
    }

    ArrowBuf export(int count) {
        buffer.fill(0, width, (byte) 0);
        return buffer.slice((count + 1L) * width);
    }
}
