package dev.featuresink.lance.format;

import dev.featuresink.common.protocol.PendingFile;
import org.apache.flink.annotation.Internal;

/**
 * The files in which an upserting writer lists its changes, in order. They are Lance files with the
 * key's columns and then {@link #DELETES}. A writer's n-th change that is no delete is the n-th row
 * of its data files. They are deleted once they are committed.
 */
@Internal
public final class KeyFiles {
    /** Comes before the extension. Its number is the version of this format. */
    public static final String MARK = ".keys1";

    public static final String DELETES = "_flink_deletes";

    private KeyFiles() {}

    public static boolean isOne(PendingFile file) {
        return file.name().endsWith(MARK + ".lance");
    }
}
