package dev.featuresink.lance.commit.recovery;

import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.lance.format.Manifest;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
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
@Internal
public record Marker(
        Head head,
        @Nullable CommitId previous,
        List<String> files,
        long seenVersion,
        String seenTime) {
    static final VersionedJson<Marker> JSON = new VersionedJson<>("lance-marker", 1, Marker.class);

    /** {@code base} is empty for the commit that creates the table. */
    public static Marker intent(CommitRecord commit, List<String> files, Optional<Manifest> base) {
        return new Marker(
                commit.head(),
                commit.previous(),
                files,
                base.map(Manifest::version).orElse(0L),
                base.map(version -> version.time().toString()).orElse(""));
    }

    static Marker receipt(Head head, Manifest version) {
        return new Marker(head, null, List.of(), version.version(), version.time().toString());
    }
}
