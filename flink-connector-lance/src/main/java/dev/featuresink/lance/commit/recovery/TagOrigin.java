package dev.featuresink.lance.commit.recovery;

import dev.featuresink.common.serde.VersionedJson;

/**
 * Tells one automatic tag from every other tag of the same name.
 *
 * @param period the value of {@code tag.creation-period}
 * @param token drawn anew for each try to make the tag
 */
record TagOrigin(String period, String token) {
    static final VersionedJson<TagOrigin> JSON =
            new VersionedJson<>("lance-tag-origin", 1, TagOrigin.class);
}
