package dev.featuresink.common.faults;

import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.sink.SinkFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A format's side of the fault suites: a table of ids, and an outside view of it. */
public interface TestTable {
    SinkFormat format();

    RowConverter<Long> converter();

    /**
     * Which calls of the format's storage mark steps, with keys such as "after put" or "before put
     * in some/directory".
     */
    Map<String, Step> storageSteps();

    /** The ids in each retained version, oldest first; empty if there is no table. */
    List<List<Long>> history();

    /** What a message says of the version that a job's state matches. */
    default String adviceToRestore(long version) {
        return "matches version " + version;
    }

    /** Whether any commit, and not only an overwrite, fences off a stalled overwrite. */
    default boolean fencesOverwrites() {
        return false;
    }

    /** The sinks' files that no retained version refers to. */
    Set<String> strayFiles();

    /** How many ids made the format write so many rows. */
    default long idsBehind(long rowsWritten) {
        return rowsWritten;
    }
}
