package dev.featuresink.common.storage;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The small files that a store has lately written, so that it need not download them again while
 * their ETags are the same.
 */
final class OwnWrites {
    private static final int MOST_BYTES = 16 << 20;
    private static final int MOST_FILES = 1024;

    private final Map<String, Written> files = new LinkedHashMap<>();
    private long bytes;

    /** One content of a file. */
    static final class Written {
        private final String tag;
        private final byte[] content;

        private Written(String tag, byte[] content) {
            this.tag = tag;
            this.content = content;
        }

        String tag() {
            return tag;
        }

        byte[] content() {
            return content.clone();
        }
    }

    synchronized void add(String key, @Nullable String tag, byte[] content) {
        remove(key);
        if (tag != null && content.length <= MOST_BYTES / 2) {
            files.put(key, new Written(tag, content.clone()));
            bytes += content.length;
        }
        while (bytes > MOST_BYTES || files.size() > MOST_FILES) {
            remove(files.keySet().iterator().next());
        }
    }

    private void remove(String key) {
        Written old = files.remove(key);
        bytes -= old == null ? 0 : old.content.length;
    }

    synchronized Optional<Written> find(String key) {
        return Optional.ofNullable(files.get(key));
    }
}
