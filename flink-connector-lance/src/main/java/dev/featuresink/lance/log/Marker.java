package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.serde.VersionedJson;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An intent, "the head may become this", or a receipt, "the head is this". They have one form, so
 * that a person who knows that an intent has landed can copy it to a receipt.
 *
 * @param previous the last commit that an intent builds on
 * @param files the files that an intent adds
 * @param seenVersion a version of the table, or 0 before it exists
 * @param seenTime when that version was made, which tells it from its namesake in a recreated table
 */
record Marker(
        Head head,
        @Nullable CommitId previous,
        List<String> files,
        long seenVersion,
        String seenTime) {
    static final VersionedJson<Marker> JSON = new VersionedJson<>("lance-marker", 1, Marker.class);

    static Marker intent(CommitRecord commit, List<String> files, @Nullable Snapshot base)
            throws IOException {
        return base == null
                ? new Marker(commit.head(), commit.previous(), files, 0, "")
                : new Marker(
                        commit.head(),
                        commit.previous(),
                        files,
                        base.version(),
                        base.manifest().time().toString());
    }

    static Marker receipt(Head head, long version, Instant time) {
        return new Marker(head, null, List.of(), version, time.toString());
    }
}
