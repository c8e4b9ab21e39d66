package dev.featuresink.lance.dataset;

import org.apache.flink.annotation.Internal;

/**
 * What a full-text search looks for. The text is only ever words, and has no syntax.
 *
 * @param slop how many other words may stand between two words of a phrase
 */
@Internal
public record TextQuery(String text, Match match, int slop) {
    /** Which of the words a row must have. */
    @Internal
    public enum Match {
        ANY,
        ALL,
        PHRASE
    }
}
