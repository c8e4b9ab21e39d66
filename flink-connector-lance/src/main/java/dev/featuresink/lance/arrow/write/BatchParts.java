package dev.featuresink.lance.arrow.write;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;

/** A batch's buffers in the order of Arrow's record batch, with the size of each leaf column. */
final class BatchParts {
    /** The bytes of a leaf's own buffers, and of the offsets and null bits above it. */
    record Leaf(long valueBytes, long nestingBytes) {}

    final List<ArrowFieldNode> nodes = new ArrayList<>();
    final List<ArrowBuf> buffers = new ArrayList<>();
    final List<Leaf> leaves = new ArrayList<>();
}
