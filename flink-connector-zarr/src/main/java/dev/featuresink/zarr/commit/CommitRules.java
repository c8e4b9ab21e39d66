package dev.featuresink.zarr.commit;

import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * The options that the committer needs.
 *
 * @param takesOver whether a new sink may take over the unsealed rows that another sink has left
 * @param widens whether a commit may add arrays and coordinates to the store
 * @param memory the most bytes that the chunks being filled may take
 */
@Internal
public record CommitRules(
        boolean dropsLate, boolean dropsDuplicates, boolean takesOver, boolean widens, long memory)
        implements Serializable {}
