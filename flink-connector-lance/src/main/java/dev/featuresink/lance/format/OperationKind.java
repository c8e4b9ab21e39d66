package dev.featuresink.lance.format;

import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** What a version did to the table. The public {@code Commit.Operation} has the same names. */
@Internal
public enum OperationKind {
    APPEND,
    UPDATE,
    DELETE,
    OVERWRITE,
    RESTORE,
    COMPACTION,
    INDEX,
    ALTER,
    METADATA,
    CLONE,
    UNKNOWN;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
