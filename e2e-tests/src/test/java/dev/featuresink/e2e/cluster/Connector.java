package dev.featuresink.e2e.cluster;

import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What the cluster tests must know of a sink. Its tables have the {@link #COLUMNS}. */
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

    long versions(Destination table) throws Exception;

    /** The sink's data files, finished or not, that are in no version. */
    Set<String> uncommittedFiles(Destination table) throws Exception;

    /** Declares a table of this connector. */
    default void declare(SqlClient sql, String name, Destination table) throws Exception {
        Map<String, String> options = new TreeMap<>(options());
        options.put("path", table.path());
        table.storage().forEach((key, value) -> options.put("storage." + key, value));
        sql.createTable(name, COLUMNS, options);
    }
}
