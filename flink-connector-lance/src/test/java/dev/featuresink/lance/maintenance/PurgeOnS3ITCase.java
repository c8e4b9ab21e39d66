package dev.featuresink.lance.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.testing.Sql;
import dev.featuresink.lance.testing.UnreliableMinio;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Skipped rows and a purge on an object store, with the table's credentials. */
class PurgeOnS3ITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();
    @RegisterExtension static final UnreliableMinio MINIO = new UnreliableMinio();

    @Test
    void purgeNamesTheSkippedRowsUntilTheyAreDeleted() throws Exception {
        String warehouse = MINIO.newPath();
        String kept = MINIO.newPath();
        Sql sql =
                Sql.batch()
                        .useCatalog(warehouse, MINIO.storageOptions())
                        .run(
                                "CREATE TABLE t (id INT, v ARRAY<FLOAT>) WITH ('fields.v.dimension'"
                                        + " = '1', 'sink.parallelism' = '1', 'sink.on-bad-row' ="
                                        + " 'skip', 'sink.bad-rows.path' = '%s')",
                                kept)
                        .run("INSERT INTO t VALUES (1, ARRAY[1]), (2, ARRAY[2]), (3, ARRAY[3, 3])")
                        .run("DELETE FROM t WHERE id = 1");

        assertThat(sql.rows("CALL sys.purge('t')"))
                .hasSize(2)
                .last()
                .asString()
                .startsWith("bad rows, " + kept + ", true");

        try (ObjectStore store = TableLocation.of(kept, MINIO.storageOptions()).openStore()) {
            List<String> files = store.list("", "");
            assertThat(files).hasSize(1);
            assertThat(store.read(files.get(0)).orElseThrow())
                    .asString(StandardCharsets.UTF_8)
                    .contains("\"id\":3");
            store.delete(files);
        }
        assertThat(sql.rows("CALL sys.purge('t')")).hasSize(1);
        try (ObjectStore store =
                TableLocation.of(warehouse + "/t.lance", MINIO.storageOptions()).openStore()) {
            assertThat(store.list("data", ""))
                    .singleElement()
                    .asString()
                    .doesNotStartWith("flink-");
        }
        assertThat(sql.rows("SELECT id FROM t")).containsExactly("2");
    }
}
