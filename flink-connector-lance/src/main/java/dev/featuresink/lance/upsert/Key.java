package dev.featuresink.lance.upsert;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseLargeVariableWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;

/** The bytes of one key. Two keys of the same columns are equal if their bytes are. */
final class Key {
    private ByteBuffer bytes = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);

    byte[] array() {
        return bytes.array();
    }

    int length() {
        return bytes.position();
    }

    /** Takes a row's key, as Arrow has it. Returns false if a part of it is null. */
    boolean read(FieldVector[] columns, int row) {
        bytes.clear();
        for (FieldVector column : columns) {
            if (column.isNull(row)) {
                return false;
            }
            if (column instanceof BitVector flags) {
                makeRoom(1);
                bytes.put((byte) flags.get(row));
            } else if (column instanceof BaseFixedWidthVector fixed) {
                append(
                        column.getDataBuffer(),
                        (long) row * fixed.getTypeWidth(),
                        fixed.getTypeWidth());
            } else {
                appendVariable(column, row);
            }
        }
        return true;
    }

    private void appendVariable(FieldVector column, int row) {
        ArrowBuf offsets = column.getOffsetBuffer();
        boolean large = column instanceof BaseLargeVariableWidthVector;
        long start = large ? offsets.getLong(8L * row) : offsets.getInt(4L * row);
        int length =
                Math.toIntExact(
                        (large ? offsets.getLong(8L * row + 8) : offsets.getInt(4L * row + 4))
                                - start);
        // With its length, ("ab", "c") differs from ("a", "bc").
        makeRoom(Integer.BYTES);
        bytes.putInt(length);
        append(column.getDataBuffer(), start, length);
    }

    private void append(ArrowBuf source, long start, int length) {
        makeRoom(length);
        source.getBytes(start, bytes.array(), bytes.position(), length);
        bytes.position(bytes.position() + length);
    }

    /** Takes a key that was read before. */
    void copy(ByteBuffer source, int start, int length) {
        bytes.clear();
        makeRoom(length);
        source.get(start, bytes.array(), 0, length);
        bytes.position(length);
    }

    private void makeRoom(int more) {
        if (bytes.remaining() < more) {
            bytes =
                    ByteBuffer.allocate(2 * (bytes.position() + more))
                            .order(ByteOrder.LITTLE_ENDIAN)
                            .put(bytes.flip());
        }
    }

    /** Equal keys are found by their bytes, so this has only to spread them. */
    int hash(long seed) {
        long hash = seed;
        int at = 0;
        for (; at + Long.BYTES <= length(); at += Long.BYTES) {
            hash = mix(hash ^ bytes.getLong(at));
        }
        for (; at < length(); at++) {
            hash = mix(hash ^ bytes.get(at));
        }
        return (int) (mix(hash) >>> 32);
    }

    private static long mix(long value) {
        long product = value * 0x9E3779B97F4A7C15L;
        return product ^ (product >>> 29);
    }
}
