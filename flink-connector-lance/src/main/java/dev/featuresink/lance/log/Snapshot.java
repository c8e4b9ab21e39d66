package dev.featuresink.lance.log;

import java.util.Set;

/**
 * The version of a table that was the latest when it was read.
 *
 * @param tagged the versions that tags keep from being cleaned up
 */
record Snapshot(Manifest manifest, FileLayout layout, Set<Long> tagged) {
    long version() {
        return manifest.version();
    }
}
