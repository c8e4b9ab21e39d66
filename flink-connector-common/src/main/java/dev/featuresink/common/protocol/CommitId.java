package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * Identifies a commit. A checkpoint id can't do that, because Flink uses the same ids again after a
 * restore.
 *
 * @param attempt the random token of one start of the aggregator
 * @param sequence counts that attempt's commits from 1
 */
@Internal
public record CommitId(String attempt, long sequence) {
    @Override
    public String toString() {
        return attempt + "-" + sequence;
    }
}
