package dev.featuresink.zarr.format;

import org.apache.flink.annotation.Internal;

/**
 * The memory that one writer's chunks are compressed into, one after another. A new array for each
 * would be so large that the garbage collector starts a cycle for it.
 */
@Internal
public final class ChunkBuffer {
    private byte[] bytes = {};

    /** The result holds whatever was last written to it. */
    byte[] atLeast(int length) {
        if (bytes.length < length) {
            bytes = new byte[length];
        }
        return bytes;
    }
}
