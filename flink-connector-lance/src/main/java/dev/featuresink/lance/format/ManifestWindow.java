package dev.featuresink.lance.format;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;

/**
 * Reads manifests for a caller who goes through many versions in one direction. It reads the next
 * few together.
 */
@Internal
public final class ManifestWindow {
    private static final int SIZE = 32;

    private final ManifestFiles manifests;
    private final long last;
    private final Map<Long, Optional<Manifest>> window = new HashMap<>();

    /** {@code last} is the version beyond which the caller will not go, upwards or downwards. */
    public ManifestWindow(ManifestFiles manifests, long last) {
        this.manifests = manifests;
        this.last = last;
    }

    /** As {@link ManifestFiles#manifest(long)}, but it may have been read a little earlier. */
    public Optional<Manifest> manifest(long version) throws IOException {
        if (!window.containsKey(version)) {
            window.clear();
            long direction = Long.signum(last - version);
            manifests.forEach(
                    LongStream.iterate(version, next -> next + direction)
                            .limit(Math.min(SIZE - 1, Math.abs(last - version)) + 1)
                            .boxed()
                            .toList(),
                    (number, manifest) -> {
                        window.put(number, manifest);
                        return true;
                    });
        }
        return window.getOrDefault(version, Optional.empty());
    }
}
