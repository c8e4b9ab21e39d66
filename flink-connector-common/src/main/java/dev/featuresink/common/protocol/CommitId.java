package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/**
 * Names a commit. Flink's checkpoint ids repeat after a restore, so they can't.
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
