package dev.featuresink.common.faults;

import java.util.List;

/** A table that other programs may change while the sink writes it. */
public interface SharedTable extends TestTable {
    /** The latest version, or 0 if there is no table. */
    long version();

    void append(List<Long> ids) throws Exception;

    /** Rewrites the small files, and erases every version but the latest. */
    void compactAndCleanUp() throws Exception;

    /** Whether that clean-up keeps the versions which tell if a commit has landed. */
    default boolean cleanUpSparesRecovery() {
        return false;
    }

    void restore(long version) throws Exception;

    void drop() throws Exception;
}
