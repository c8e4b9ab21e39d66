package dev.featuresink.e2e.cluster;

import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What the cluster tests must know of a sink. Its tables have at least the {@link #COLUMNS}. */
interface Connector {
    /** A row's embedding is {@code [id, -id]}. */
    String COLUMNS = "id BIGINT NOT NULL, embedding ARRAY<FLOAT>";

    /** A writer that holds this many rows has put some in a file, without a checkpoint. */
    int ROWS_PER_FILE = 100;

    /** The jars for {@code lib/}. */
    List<Path> bundles();

    /** A table's options, other than {@code path} and {@code storage.*}. */
    Map<String, String> options();

    /** Every row's id, by an outside reader that also checks the embeddings. */
    long[] ids(Destination table) throws Exception;

    /** The number of visible rows, which is 0 for a missing table. It is asked often. */
    long rowCount(Destination table) throws Exception;

    /** The sink's data files, finished or not, that are in no version. */
    Set<String> uncommittedFiles(Destination table) throws Exception;

    /** How many of the rows that were sent and checkpointed are visible while the job runs. */
    default long visibleOf(long sent) {
        return sent;
    }

    /** The feed's columns, of which only {@code id} is physical. */
    default String feedColumns() {
        return "id BIGINT NOT NULL";
    }

    default String columns() {
        return COLUMNS;
    }

    /** The statement that fills the table {@code features} from {@code feed}. */
    default String insert() {
        return Pipeline.INSERT;
    }

    /** Declares a table of this connector. */
    default void declare(SqlClient sql, String name, Destination table) throws Exception {
        Map<String, String> options = new TreeMap<>(options());
        options.put("path", table.path());
        table.storage().forEach((key, value) -> options.put("storage." + key, value));
        sql.createTable(name, columns(), options);
    }
}
