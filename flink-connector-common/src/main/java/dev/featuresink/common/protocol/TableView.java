package dev.featuresink.common.protocol;

import java.io.IOException;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;

/** One version of a table, or its absence, as one sink sees it. */
@Internal
public interface TableView {
    boolean exists();

    Head head();

    TableStats stats() throws IOException;

    /** The version that a commit made, if the table's history still has it. */
    OptionalLong versionOf(CommitId id) throws IOException;

    /**
     * Adds the committable's files and stores the next head in one atomic step, creating the table
     * if it is missing. It is fenced: it fails if this sink's head has moved since this view.
     *
     * @throws CommitConflictException if another commit came in between
     * @throws IOException if the outcome is unknown
     */
    TableStats commit(Committable committable, Head next) throws IOException;
}
