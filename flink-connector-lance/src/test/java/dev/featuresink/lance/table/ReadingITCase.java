package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.log.LogJson;
import dev.featuresink.lance.lookup.KeyLookup;
import dev.featuresink.lance.lookup.RefreshPolicy;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads, lookups and searches in SQL, against what pylance wrote and finds. */
class ReadingITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path directory;
    private final Sql sql = Sql.batch();

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void readsPylancesTypesDeletionsAndVersions(boolean onS3) throws Exception {
        try (MinioServer minio = onS3 ? MinioServer.startIn(directory) : null) {
            String warehouse = onS3 ? minio.path("lake") : directory.toString();
            Map<String, String> storage = onS3 ? minio.storageOptions() : Map.of();
            List<String> times =
                    Python.run(
                                    """
                                    import datetime, json, sys, time, lance, numpy as np, pyarrow as pa
                                    uri, storage = sys.argv[1] + "/t.lance", json.loads(sys.argv[2]) or None
                                    rows = pa.table({
                                        "id": pa.array([1, 2, 200], pa.uint8()), "big": pa.array([2**64 - 1, None, 0], pa.uint64()),
                                        "v": pa.FixedSizeListArray.from_arrays(pa.array(np.array([0.5, -2, 1, 1, 3, 4], "f2")), 2),
                                        "kind": pa.array(["x", None, "y"]).dictionary_encode(), "nothing": pa.nulls(3),
                                        "at": pa.array([1000001, 0, None], pa.time64("us")), "s": [{"n": [1, None]}, {"n": []}, {"n": [3]}],
                                        "wide": pa.array([1, 2, 3], pa.int8()).cast(pa.decimal256(50, 0))})
                                    rows = rows.append_column(pa.field("image", pa.large_binary(), metadata={"lance-encoding:blob": "true"}), pa.array([b"ab", None, b"c"], pa.large_binary()))
                                    def note():
                                        time.sleep(0.01)
                                        print(datetime.datetime.utcnow().isoformat(" ", "milliseconds"))
                                        time.sleep(0.01)
                                    table = lance.write_dataset(rows[:2], uri, storage_options=storage, data_storage_version="2.1")
                                    note()
                                    table = lance.write_dataset(rows[2:], uri, mode="append", storage_options=storage)
                                    table.tags.create("all", 2)
                                    note()
                                    table.delete("id = 2")
                                    assert [lance.dataset(uri, version=v, storage_options=storage).count_rows() for v in (1, "all", 3)] == [2, 3, 2]
                                    """,
                                    warehouse,
                                    LogJson.of(storage))
                            .lines()
                            .toList();
            sql.useCatalog(warehouse, storage);

            assertThat(sql.rows("SELECT * FROM t"))
                    .containsExactlyInAnyOrder(
                            "1, 18446744073709551615, [0.5, -2.0], x, null, 00:00:01, +I[[1,"
                                    + " null]], [97, 98]",
                            "200, 0, [3.0, 4.0], y, null, null, +I[[3]], [99]");
            assertThat(sql.rows("SELECT id, image FROM t /*+ OPTIONS('scan.version' = '1') */"))
                    .containsExactly("1, [97, 98]", "2, null");
            assertThat(sql.rows("SELECT id FROM t /*+ OPTIONS('scan.tag' = 'all') */"))
                    .containsExactlyInAnyOrder("1", "2", "200");
            assertThat(
                            sql.rows(
                                    "SELECT id FROM t /*+ OPTIONS('scan.timestamp' = '%s') */",
                                    times.get(0)))
                    .containsExactly("1", "2");
            assertThat(
                            sql.rows(
                                    "SELECT id FROM t FOR SYSTEM_TIME AS OF TIMESTAMP '%s'",
                                    times.get(1)))
                    .containsExactlyInAnyOrder("1", "2", "200");
            assertThat(
                            sql.rows(
                                    "SELECT version, operation, rows_added, rows_removed,"
                                            + " files_added, job_id FROM `t$history`"))
                    .containsExactly(
                            "3, delete, 0, 1, 0, null",
                            "2, append, 1, 0, 1, null",
                            "1, overwrite, 2, 0, 1, null");
            assertThat(
                            sql.tables().explainSql("SELECT id FROM t")
                                    + sql.rows("SHOW CREATE TABLE t"))
                    .doesNotContain(MinioServer.SECRET_KEY);
        }
    }

    @Test
    void whatDoesNotExistIsAnsweredWithWhatDoes() throws Exception {
        Path table = directory.resolve("users.lance");
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "id BIGINT, name STRING")) {
            job.put(1L, null).commit();
            job.put(2L, "b").commit();
        }
        sql.declare("t", "id BIGINT", table)
                .declare("typo", "id BIGINT", directory.resolve("user.lance"));
        sql.declare("wrong", "id INT, nmae STRING", table)
                .declare("strict", "name STRING NOT NULL", table);

        assertThat(sql.refusal("SELECT * FROM typo"))
                .contains("There is no Lance table at", "Tables in", "users.lance");
        assertThat(sql.refusal("SELECT * FROM wrong"))
                .contains(
                        "declared as INT",
                        "Declare it as BIGINT",
                        "no column 'nmae'. The table has [id, name]");
        assertThat(sql.refusal("SELECT * FROM strict")).contains("Remove NOT NULL");
        Map.of(
                        "'read.version' = '9'", "no version 9. Its versions: 1 to 2",
                        "'scan.tag' = 'v1'", "no tag 'v1'. Its tags: none",
                        "'read.as-of-timestamp' = '2001-01-01'", "The next is 1, made at",
                        "'scan.timestamp' = 'yesterday'", "must be a time like",
                        "'scan.tag' = 'v1', 'scan.version' = '1'", "not by two of them",
                        "'scan.startup.mode' = 'latest'", "nothing to read")
                .forEach(
                        (options, message) ->
                                assertThat(
                                                sql.refusal(
                                                        "SELECT * FROM t /*+ OPTIONS(%s) */",
                                                        options))
                                        .contains(message));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "lookup.cache=NONE",
                "lookup.cache=PARTIAL;lookup.partial-cache.max-rows=10",
                "lookup.cache=FULL;lookup.full-cache.periodic-reload.interval=1 h"
            })
    void lookupJoinsFindCompositeKeysWithAnyText(String options) throws Exception {
        Path table = directory.resolve("t.lance");
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "n INT, name STRING, v BIGINT")) {
            job.put(1, "it's", 10L)
                    .put(1, "x' OR '1'='1", 20L)
                    .put(2, "\\é😀", 30L)
                    .put(2, "\\é😀", 31L)
                    .put(null, "a", 40L)
                    .put(3, "a", 5L)
                    .commit();
        }
        Sql streaming =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare("t", "n INT, name STRING, v BIGINT", table, options.split(";"));
        streaming.run(
                """
                CREATE VIEW probes AS SELECT n, CAST(name AS STRING) AS name, PROCTIME() AS now FROM (VALUES
                  (1, 'it''s'), (1, 'it''s'), (1, 'x'' OR ''1''=''1'), (2, '\\é😀'), (2, 'it''s'), (3, 'a')) AS p (n, name)
                """);

        assertThat(
                        streaming.rows(
                                "SELECT p.n, t.v FROM probes AS p LEFT JOIN t FOR SYSTEM_TIME AS OF"
                                        + " p.now ON p.n = t.n AND p.name = t.name AND t.v > 5"))
                .containsExactlyInAnyOrder(
                        "1, 10", "1, 10", "1, 20", "2, 30", "2, 31", "2, null", "3, null");
    }

    @Test
    void lookupsMoveOnToNewVersionsAndSurviveACleanUp() throws Exception {
        LanceTestTable outside = new LanceTestTable(directory);
        TableLocation table = TableLocation.of(outside.uri(), Map.of());
        RowType columns = AllTypes.rowType("id BIGINT");
        Scan scan =
                new Scan(
                        TableLoader.of(table),
                        columns,
                        VersionChoice.LATEST,
                        null,
                        Long.MAX_VALUE,
                        false,
                        null);
        KeyLookup eager = new KeyLookup(scan, new RefreshPolicy(Duration.ofNanos(1), 0), columns);
        KeyLookup lazy = new KeyLookup(scan, new RefreshPolicy(Duration.ofDays(1), 1), columns);
        try (DirectJob job = DirectJob.of(table, "id BIGINT")) {
            job.ids(0, 5).commit();
            assertThat(
                            List.of(
                                    eager.lookup(GenericRowData.of(7L)),
                                    lazy.lookup(GenericRowData.of(7L))))
                    .allMatch(Collection::isEmpty);
            job.ids(5, 9).commit();
            assertThat(eager.lookup(GenericRowData.of(7L))).containsExactly(GenericRowData.of(7L));
            assertThat(lazy.lookup(GenericRowData.of(7L))).isEmpty();
            outside.compactAndCleanUp();
            assertThat(lazy.lookup(GenericRowData.of(7L))).containsExactly(GenericRowData.of(7L));
            assertThat(lazy.lookup(GenericRowData.of((Object) null))).isEmpty();
        } finally {
            eager.close();
            lazy.close();
        }
    }

    @Test
    void vectorSearchAgreesWithPylanceWithAndWithoutTheIndex() throws Exception {
        Path table = directory.resolve("t.lance");
        List<String> expected =
                Python.run(
                                """
                                import sys, lance, numpy as np, pyarrow as pa
                                values = np.random.default_rng(1).random(2000 * 4, "f4")
                                table = lance.write_dataset(pa.table({"id": range(2000), "v": pa.FixedSizeListArray.from_arrays(values, 4)}), sys.argv[1])
                                table.create_index("v", "IVF_PQ", metric="cosine", num_partitions=4, num_sub_vectors=4)
                                table.delete("id % 5 = 0")
                                for more in [{}, {"use_index": False, "metric": "cosine"}, {"use_index": False, "metric": "l2"}]:
                                    found = table.to_table(nearest={"column": "v", "q": [0.5, 0.25, 1, 0], "k": 5, "nprobes": 4, "refine_factor": 1, **more})
                                    print(sorted(round(distance * 1e5) for distance in found["_distance"].to_pylist()) if not more else found["id"].to_pylist())
                                """,
                                table.toString())
                        .lines()
                        .toList();
        Sql streaming =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare("t", "id BIGINT, v ARRAY<FLOAT>", table);
        streaming.run(
                "CREATE VIEW q AS SELECT CAST(ARRAY[a, 0.25, 1, 0] AS ARRAY<FLOAT>) AS v,"
                    + " CAST(ARRAY[a] AS ARRAY<FLOAT>) AS short FROM (VALUES (0.5)) AS single (a)");
        String search =
                "SELECT %s FROM q, LATERAL TABLE(VECTOR_SEARCH(TABLE t, DESCRIPTOR(v), q.%s, 5,"
                        + " MAP[%s]))";

        // The index chooses the rows, as it does for pylance, and their distances are exact.
        assertThat(
                        streaming.rows(
                                search,
                                "CAST(ROUND(score * 1e5) AS INT)",
                                "v",
                                "'search.nprobes', '4'"))
                .hasToString(expected.get(0));
        assertThat(
                        streaming.rows(
                                search,
                                "id",
                                "v",
                                "'search.use-index', 'false', 'search.metric', 'cosine'"))
                .hasToString(expected.get(1));
        assertThat(
                        streaming.rows(
                                search,
                                "id",
                                "v",
                                "'search.use-index', 'false', 'search.metric', 'l2'"))
                .hasToString(expected.get(2));
        assertThat(streaming.refusal(search, "id", "short", "'search.ef', '9'"))
                .contains("holds 4 floats, but a query has 1");
        assertThat(streaming.refusal(search, "id", "v", "'search.nprobe', '9'"))
                .contains("Did you mean 'search.nprobes'?");
    }
}
