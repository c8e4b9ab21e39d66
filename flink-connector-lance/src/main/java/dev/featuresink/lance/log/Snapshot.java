package dev.featuresink.lance.log;

/** The version of a table that was the latest when it was read. */
record Snapshot(Manifest manifest, FileLayout layout) {
    long version() {
        return manifest.version();
    }
}
