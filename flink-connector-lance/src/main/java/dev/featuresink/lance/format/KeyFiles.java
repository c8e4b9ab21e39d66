package dev.featuresink.lance.format;

import dev.featuresink.common.protocol.PendingFile;
import org.apache.flink.annotation.Internal;

/**
 * The helper files of a writer whose table has a key. No version refers to them, and they are
 * deleted once their checkpoint is committed. The number in a mark is the version of that format.
 *
 * <p>A <i>key file</i> lists upserts and deletes, in order. It is a Lance file with the key's
 * columns and then {@link #DELETES}. A writer's n-th change that is no delete is the n-th row of
 * its data files.
 */
@Internal
public final class KeyFiles {
    /** Comes before the extension of a key file. */
    public static final String MARK = ".keys1";

    public static final String DELETES = "_flink_deletes";

    /** Ends the name of the file in which a writer says which rows its changes replace. */
    public static final String FINDINGS = ".findings.json";

    private KeyFiles() {}

    public static boolean isOne(PendingFile file) {
        return file.name().endsWith(MARK + ".lance");
    }

    public static boolean isFindings(PendingFile file) {
        return file.name().endsWith(FINDINGS);
    }

    /** Whether a pending file is anything but a data file. */
    public static boolean isHelper(PendingFile file) {
        return isOne(file) || isFindings(file);
    }
}
