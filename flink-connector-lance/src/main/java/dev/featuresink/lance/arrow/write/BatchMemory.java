package dev.featuresink.lance.arrow.write;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;

/** The off-heap buffers of one batch, and the count of the bytes in them. */
final class BatchMemory {
    /** Unwinds the writing of a row for which there is no room. */
    static final class FullException extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private final BufferAllocator allocator;
    private final List<Buffer> buffers = new ArrayList<>();
    private long used;
    private long limit;

    BatchMemory(BufferAllocator allocator) {
        this.allocator = allocator;
    }

    Buffer newBuffer() {
        Buffer buffer = new Buffer(this, allocator);
        buffers.add(buffer);
        return buffer;
    }

    long used() {
        return used;
    }

    void setLimit(long bytes) {
        limit = bytes;
    }

    void take(long bytes) {
        if (used + bytes > limit) {
            throw new FullException();
        }
        used += bytes;
    }

    long capacity() {
        return buffers.stream().mapToLong(Buffer::capacity).sum();
    }

    /** Empties the buffers, and frees them if together they are larger than {@code keepBytes}. */
    void clear(long keepBytes) {
        boolean keep = capacity() <= keepBytes;
        buffers.forEach(buffer -> buffer.clear(keep));
        used = 0;
    }
}
