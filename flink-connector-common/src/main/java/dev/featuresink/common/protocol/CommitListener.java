package dev.featuresink.common.protocol;

import org.apache.flink.annotation.Internal;

/** Hears of what holds up a commit, while the commit is still being tried. */
@Internal
public interface CommitListener {
    CommitListener NONE = new CommitListener() {};

    /** Another commit came first. */
    default void conflict() {}

    default void storageError() {}
}
