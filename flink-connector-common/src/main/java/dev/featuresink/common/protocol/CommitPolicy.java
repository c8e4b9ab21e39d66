package dev.featuresink.common.protocol;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * The user's choices that bear on committing.
 *
 * @param retries how often a commit is tried again after a storage error, before a failover
 */
@Internal
public record CommitPolicy(WriteMode mode, OnRewind onRewind, int retries)
        implements Serializable {}
