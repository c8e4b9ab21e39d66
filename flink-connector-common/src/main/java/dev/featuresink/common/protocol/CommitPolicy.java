package dev.featuresink.common.protocol;

import dev.featuresink.common.OnBadRow;
import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The user's choices that bear on committing.
 *
 * @param retries how often a commit is tried again after a storage error, before a failover
 * @param badRowsPath the directory for skipped rows, or null for the default
 */
@Internal
public record CommitPolicy(
        WriteMode mode,
        OnRewind onRewind,
        int retries,
        OnBadRow onBadRow,
        @Nullable String badRowsPath)
        implements Serializable {

    /** A policy under which a bad row stops the job. */
    public CommitPolicy(WriteMode mode, OnRewind onRewind, int retries) {
        this(mode, onRewind, retries, OnBadRow.FAIL, null);
    }
}
