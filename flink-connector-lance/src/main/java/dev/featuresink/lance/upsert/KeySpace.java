package dev.featuresink.lance.upsert;

import java.nio.file.Path;
import org.apache.flink.annotation.Internal;

/**
 * Where sorted keys are kept.
 *
 * @param directory for the temporary files
 * @param heapKeys how many keys are sorted at a time. A set of an eighth as many stays on the heap
 */
@Internal
public record KeySpace(Path directory, int heapKeys) {
    public static KeySpace in(Path directory) {
        return new KeySpace(directory, 1 << 18);
    }
}
