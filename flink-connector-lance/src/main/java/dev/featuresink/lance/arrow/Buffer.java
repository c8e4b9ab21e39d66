package dev.featuresink.lance.arrow;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;

/** A growing Arrow buffer, seen as a Flink segment so that Flink's data is copied in directly. */
final class Buffer {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocateDirect(0);
    private static final MemorySegment NO_SEGMENT =
            MemorySegmentFactory.wrapOffHeapMemory(NO_BYTES);

    private final BatchMemory memory;
    private final BufferAllocator allocator;
    private ArrowBuf arrow;
    private ByteBuffer bytes = NO_BYTES;
    private MemorySegment segment = NO_SEGMENT;
    private int size;

    Buffer(BatchMemory memory, BufferAllocator allocator) {
        this.memory = memory;
        this.allocator = allocator;
        this.arrow = allocator.getEmpty();
    }

    /** Makes the first {@code end} bytes writable. The segment is good until the next call. */
    MemorySegment upTo(long end) {
        if (end > size) {
            memory.take(end - size);
            if (end > segment.size()) {
                grow(end);
            }
            size = (int) end;
        }
        return segment;
    }

    /** The bytes that {@link #upTo} has made writable. */
    ByteBuffer bytes() {
        return bytes;
    }

    int size() {
        return size;
    }

    int capacity() {
        return segment.size();
    }

    void putBit(int index, boolean value) {
        int at = index >>> 3;
        MemorySegment bits = upTo(at + 1L);
        int mask = 1 << (index & 7);
        bits.put(at, (byte) (value ? bits.get(at) | mask : bits.get(at) & ~mask));
    }

    void fill(long from, long to, byte value) {
        MemorySegment target = upTo(to);
        for (int at = (int) from; at < to; at++) {
            target.put(at, value);
        }
    }

    /** Copies part of a binary value, which may span several segments of one size. */
    void put(long at, MemorySegment[] source, int offset, int length) {
        MemorySegment target = upTo(at + length);
        int segmentSize = source[0].size();
        if (source.length == 1) {
            source[0].copyTo(offset, target, (int) at, length);
            return;
        }
        int done = 0;
        while (done < length) {
            int from = (offset + done) % segmentSize;
            int count = Math.min(length - done, segmentSize - from);
            source[(offset + done) / segmentSize].copyTo(from, target, (int) at + done, count);
            done += count;
        }
    }

    /** The first bytes, shared and not retained. */
    ArrowBuf slice(long length) {
        return length == 0 ? allocator.getEmpty() : arrow.slice(0, length);
    }

    /** Empties the buffer. Its memory is written again only if nobody else still refers to it. */
    void clear(boolean keep) {
        size = 0;
        if (!keep || arrow.refCnt() > 1) {
            arrow.close();
            arrow = allocator.getEmpty();
            bytes = NO_BYTES;
            segment = NO_SEGMENT;
        }
    }

    private void grow(long needed) {
        ArrowBuf larger = allocator.buffer(Math.max(needed, 64 + segment.size() * 3L / 2));
        larger.setBytes(0, arrow, 0, size);
        arrow.close();
        arrow = larger;
        bytes = larger.nioBuffer(0, (int) larger.capacity()).order(ByteOrder.LITTLE_ENDIAN);
        segment = MemorySegmentFactory.wrapOffHeapMemory(bytes);
    }
}
