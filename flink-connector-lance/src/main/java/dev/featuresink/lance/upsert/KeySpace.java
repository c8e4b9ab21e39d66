package dev.featuresink.lance.upsert;

import java.nio.file.Path;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * Where sorted keys are kept.
 *
 * @param directory for the temporary files
 * @param heapKeys how many keys are sorted at a time. A set of an eighth as many stays on the heap
 * @param purgeChecks the pause between two looks for a purge, after which no erased key may stay
 *     here
 */
@Internal
public record KeySpace(Path directory, int heapKeys, Duration purgeChecks) {
    public KeySpace(Path directory, int heapKeys) {
        this(directory, heapKeys, Duration.ofMinutes(1));
    }

    public static KeySpace in(Path directory) {
        return new KeySpace(directory, 1 << 18);
    }
}
