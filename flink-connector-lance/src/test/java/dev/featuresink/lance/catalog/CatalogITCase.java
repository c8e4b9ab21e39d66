package dev.featuresink.lance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;

/** A warehouse's databases and tables, through SQL. */
class CatalogITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path directory;
    private Path warehouse;
    private Sql sql;

    @BeforeEach
    void useCatalog() throws Exception {
        warehouse = directory.resolve("ware house");
        sql = Sql.batch().useCatalog(warehouse, Map.of());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void databasesAndTablesComeAndGo(boolean onS3) throws Exception {
        try (MinioServer minio = onS3 ? MinioServer.startIn(directory) : null) {
            Sql session =
                    onS3 ? Sql.batch().useCatalog(minio.path("lake"), minio.storageOptions()) : sql;
            session.run("CREATE DATABASE `données`")
                    .run("CREATE DATABASE IF NOT EXISTS `données`")
                    .run("USE `données`");
            session.run(
                    "CREATE TABLE `é t.1` (id BIGINT NOT NULL, v ARRAY<FLOAT>) WITH"
                            + " ('fields.v.dimension' = '2')");
            session.run("CREATE TABLE IF NOT EXISTS `é t.1` (other INT)");
            assertThat(session.rows("SELECT COUNT(*) FROM `é t.1`")).containsExactly("0");
            session.run("INSERT INTO `é t.1` VALUES (1, ARRAY[1, 2])");

            assertThat(session.rows("SHOW DATABASES")).containsExactly("default", "données");
            assertThat(session.rows("SHOW TABLES")).containsExactly("é t.1");
            assertThat(session.rows("SELECT * FROM `é t.1`")).containsExactly("1, [1.0, 2.0]");
            assertThat(
                            session.rows(
                                    "SELECT version, rows_added, CHAR_LENGTH(job_id), checkpoint_id"
                                            + " FROM `é t.1$history`"))
                    .containsExactly("2, 1, 32, 1", "1, 0, null, null");
            assertThat(session.refusal("CREATE TABLE `é t.1` (id INT)")).contains("already exists");
            session.run("CREATE TABLE more (id INT)");
            if (onS3) {
                assertThat(session.refusal("ALTER TABLE more RENAME TO most"))
                        .contains("can't move a directory in one step");
            }
            session.run("DROP TABLE `é t.1`").run("USE `default`");
            assertThat(session.refusal("DROP DATABASE `données`")).contains("not empty");
            session.run("DROP DATABASE `données` CASCADE");
            assertThat(session.rows("SHOW DATABASES")).containsExactly("default");
        }
    }

    @Test
    void keysWatermarksCommentsAndOptionsOutliveTheSession() throws Exception {
        sql.run(
                """
                CREATE TABLE t (id BIGINT COMMENT 'who', ts TIMESTAMP(3), twice AS id * 2,
                  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND, PRIMARY KEY (id) NOT ENFORCED)
                COMMENT 'things' WITH ('write.max-rows-per-file' = '7')
                """);
        Sql later = Sql.batch().useCatalog(warehouse, Map.of());
        later.run("INSERT INTO t VALUES (1, TIMESTAMP '2026-01-01 00:00:00')")
                .run("INSERT INTO t VALUES (1, TIMESTAMP '2026-01-02 00:00:00')");

        assertThat(later.rows("SELECT * FROM t")).containsExactly("1, 2026-01-02T00:00, 2");
        assertThat(later.rows("SHOW CREATE TABLE t").get(0))
                .contains(
                        "COMMENT 'who'",
                        "COMMENT 'things'",
                        "WATERMARK FOR `ts`",
                        "PRIMARY KEY (`id`)",
                        "'7'");
    }

    @Test
    void aRenamedTableKeepsItsKeyAndHistoryAndReplacesNothing() throws Exception {
        sql.run("CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, n INT)")
                .run("INSERT INTO t VALUES (1, 1), (2, 2)")
                .run("CREATE TABLE taken (id INT)");
        Files.createDirectories(warehouse.resolve("begun.lance/_flink"));
        assertThat(sql.refusal("ALTER TABLE t RENAME TO taken")).contains("already exists");
        assertThat(sql.refusal("ALTER TABLE t RENAME TO begun")).contains("is in the way");
        assertThat(sql.refusal("ALTER TABLE `t$history` RENAME TO u"))
                .contains("can't name a directory");
        sql.run("ALTER TABLE t RENAME TO u").run("INSERT INTO u VALUES (1, 7)");

        assertThat(sql.rows("SHOW TABLES")).containsExactly("taken", "u");
        assertThat(LanceTables.rows(warehouse.resolve("u.lance").toString()))
                .map(row -> row.values().toString())
                .containsExactlyInAnyOrder("[1, 7]", "[2, 2]");
        sql.rows("CALL sys.create_branch('u', 'dev')");
        assertThat(sql.refusal("ALTER TABLE u RENAME TO v")).contains("has branches");
    }

    @Test
    void aDefinitionOfFormatVersion1IsRead() {
        String stored =
                """
                {"format":"lance-table-definition","formatVersion":1,"options":{"sink.parallelism":"2"},"primaryKey":["id"],
                 "computed":{"twice":"`id` * 2"},"watermarks":{"ts":"`ts`"},"comments":{"":"things","id":"who"}}
                """;
        assertThat(Definition.JSON.decode(stored, "a fixture"))
                .isEqualTo(
                        new Definition(
                                Map.of("sink.parallelism", "2"),
                                List.of("id"),
                                Map.of("twice", "`id` * 2"),
                                Map.of("ts", "`ts`"),
                                Map.of("", "things", "id", "who")));
    }

    @Test
    void columnsAreAddedRenamedWidenedAndDropped() throws Exception {
        sql.run("CREATE TABLE t (id INT NOT NULL, `Old Name` STRING, gone DOUBLE)")
                .run("INSERT INTO t VALUES (1, 'a', 0.5)");
        Instant before = Instant.now();
        sql.run("ALTER TABLE t SET ('fields.v.dimension' = '2')")
                .run("ALTER TABLE t ADD (v ARRAY<FLOAT>, n BIGINT)");
        sql.run("ALTER TABLE t RENAME `Old Name` TO `new name`")
                .run("ALTER TABLE t MODIFY id BIGINT")
                .run("ALTER TABLE t DROP gone");
        sql.run(
                "INSERT INTO t VALUES (5000000000, 'b', ARRAY[1, 2], 7), (CAST(NULL AS BIGINT),"
                        + " 'c', CAST(NULL AS ARRAY<INT>), CAST(NULL AS INT))");

        assertThat(sql.rows("SELECT * FROM t"))
                .containsExactlyInAnyOrder(
                        "1, a, null, null", "5000000000, b, [1.0, 2.0], 7", "null, c, null, null");
        assertThat(
                        LanceTables.with(
                                        warehouse.resolve("t.lance").toString(),
                                        Map.of(),
                                        Dataset::getSchema)
                                .toString())
                .contains("id: Int(64, true), new name: Utf8, v: FixedSizeList(2)");
        assertThat(
                        sql.rows(
                                "SELECT * FROM t FOR SYSTEM_TIME AS OF TIMESTAMP '%s'",
                                DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS")
                                        .format(before.atZone(ZoneOffset.UTC))))
                .containsExactly("1, a, 0.5");
        Map.of(
                        "ALTER TABLE t ADD x INT NOT NULL", "takes nulls",
                        "ALTER TABLE t ADD x INT FIRST", "Remove FIRST",
                        "ALTER TABLE t MODIFY id INT", "can't change from BIGINT to INT",
                        "ALTER TABLE t MODIFY n BIGINT NOT NULL", "can't become NOT NULL",
                        "ALTER TABLE t RENAME n TO `a.b`", "has a '.' in its name",
                        "ALTER TABLE t SET ('fields.v.dimension' = '3')",
                                "before the column is added",
                        "ALTER TABLE t SET ('write.mod' = 'create')", "Did you mean 'write.mode'?",
                        "ALTER TABLE t RENAME TO `../u`", "can't name a directory")
                .forEach(
                        (statement, message) ->
                                assertThat(sql.refusal(statement)).contains(message));
    }

    @Test
    void atomicCreateTableAsShowsTheWholeTableOrNone() throws Exception {
        sql.tables().getConfig().set("table.rtas-ctas.atomicity-enabled", "true");
        assertThat(
                        sql.refusal(
                                "CREATE TABLE t AS SELECT CAST(x AS INT) AS n FROM (VALUES ('1'),"
                                        + " ('two')) AS v (x)"))
                .contains("two");
        assertThat(warehouse.resolve("t.lance")).doesNotExist();
        sql.run(
                "CREATE TABLE t WITH ('write.max-rows-per-file' = '7') AS SELECT * FROM (VALUES"
                        + " (1), (2)) AS v (n)");

        assertThat(sql.rows("SELECT * FROM t")).containsExactlyInAnyOrder("1", "2");
        assertThat(sql.rows("SELECT COUNT(*) FROM `t$history`")).containsExactly("1");
        assertThat(sql.rows("SHOW CREATE TABLE t").get(0)).contains("'7'");
        assertThat(sql.refusal("CREATE TABLE t AS SELECT 3 AS n")).contains("It exists");
    }

    @Test
    void aTableThatAJobIsStillFillingIsHiddenAndItsNameIsTaken() throws Exception {
        TableDirectory table = new TableDirectory(DirectJob.at(warehouse.resolve("t.lance")));
        table.begin("job", Definition.NONE);
        try (DirectJob job = DirectJob.of(table.location(), "id BIGINT")) {
            job.ids(0, 2).commit();
        }
        table.begin("job", Definition.NONE);
        assertThat(table.isClaimedBy("another job")).isFalse();

        assertThat(sql.rows("SHOW TABLES")).isEmpty();
        assertThat(sql.refusal("CREATE TABLE t (id INT)")).contains("A CREATE TABLE AS is filling");
        table.finish("job");
        assertThat(sql.rows("SELECT * FROM t")).containsExactly("0", "1");
    }

    @Test
    void noNameOrOptionLeadsOutOfTheWarehouse() throws Exception {
        try (DirectJob job =
                DirectJob.of(DirectJob.at(directory.resolve("outside.lance")), "id BIGINT")) {
            job.ids(0, 1).commit();
        }
        sql.run("CREATE TABLE t (id BIGINT)");
        for (String name :
                List.of(
                        "../outside",
                        "/tmp/x",
                        "a/b",
                        "..",
                        "a\\b",
                        "%2e%2e",
                        ".hidden",
                        "t$history$history")) {
            assertThat(sql.refusal("CREATE TABLE `%s` (id INT)", name))
                    .contains("can't name a directory");
            assertThat(sql.refusal("CREATE DATABASE `%s`", name))
                    .contains("can't name a directory");
            assertThat(sql.refusal("SELECT * FROM `%s`", name)).contains("not found");
            assertThat(sql.refusal("DROP TABLE `%s`", name)).contains("does not exist");
            assertThat(sql.refusal("CALL sys.compact('%s')", name))
                    .contains("can't name a directory");
        }
        assertThat(sql.refusal("SELECT * FROM `..`.outside")).contains("not found");
        assertThat(
                        sql.refusal(
                                "SELECT * FROM t /*+ OPTIONS('path' = '%s/outside.lance') */",
                                directory))
                .contains("Remove the options [path]");
        assertThat(sql.refusal("CREATE TABLE u (id INT) WITH ('connector' = 'blackhole')"))
                .contains("only Lance tables");
        assertThat(sql.refusal("DROP TABLE `t$history`")).contains("can't name a directory");
        assertThat(directory.toFile().list())
                .containsExactlyInAnyOrder("outside.lance", "ware house");
        assertThat(warehouse.toFile().list()).containsExactly("t.lance");
    }

    @Test
    void proceduresKeepATableUp() throws Exception {
        Path table = warehouse.resolve("db/t.lance");
        Random random = new Random(1);
        LayoutRequest request =
                new LayoutRequest(
                        AllTypes.rowType("id BIGINT, body STRING, v ARRAY<FLOAT>"),
                        Map.of("v", new ColumnOptions(2, false, false, null)),
                        null);
        try (DirectJob job = DirectJob.of(DirectJob.at(table), request, DirectJob.LIMITS)) {
            for (long id = 0; id < 400; id++) {
                job.put(id, "word" + id, new float[] {random.nextFloat(), random.nextFloat()});
                if (id % 100 == 99) {
                    job.commit();
                }
            }
            assertThat(sql.rows("CALL sys.create_tag('db.t', 'first', CAST(1 AS BIGINT))"))
                    .containsExactly("1");
            for (String index :
                    List.of(
                            "'v', 'ivf_pq', 'cosine'",
                            "'v', 'hnsw'",
                            "'id', 'bitmap'",
                            "'id', 'btree'",
                            "'body', 'full_text'")) {
                assertThat(sql.rows("CALL sys.create_index('db.t', %s)", index)).hasSize(1);
            }
            assertThat(sql.rows("CALL sys.optimize_indexes('db.t')")).isEmpty();
            job.put(400L, "word400", new float[] {0, 1}).commit();
            assertThat(sql.rows("CALL sys.optimize_indexes('db.t')"))
                    .containsExactly("body_idx", "id_idx", "v_idx");
        }
        assertThat(sql.rows("CALL sys.compact(`table` => 'db.t')")).containsExactly("4, 1, null");
        assertThat(
                        LanceTables.<Object>with(
                                table.toString(),
                                Map.of(),
                                dataset ->
                                        dataset.getIndexStatistics("v_idx")
                                                .get("num_unindexed_rows")))
                .hasToString("0");
        assertThat(sql.rows("CALL sys.expire_versions(`table` => 'db.t', older_than => '1 d')"))
                .singleElement()
                .asString()
                .startsWith("0, All 17 versions are within older_than");
        assertThat(sql.rows("CALL sys.expire_versions(`table` => 'db.t', retain_last => 1)"))
                .containsExactly("15, null");
        assertThat(sql.rows("CALL sys.expire_versions(`table` => 'db.t', retain_last => 1)"))
                .containsExactly("0, The old versions are held by the tag 'first'.");
        assertThat(sql.rows("SELECT COUNT(*), SUM(id) FROM db.t")).containsExactly("401, 80200");
        assertThat(sql.rows("CALL sys.`rollback`(`table` => 'db.t', tag => 'first')"))
                .containsExactly("18");
        assertThat(sql.rows("SELECT COUNT(*), SUM(id) FROM db.t")).containsExactly("100, 4950");

        Path old = Files.writeString(table.resolve("data/old.lance"), "abc");
        Path young = Files.writeString(table.resolve("data/young.lance"), "abc");
        try (Stream<Path> files = Files.walk(table)) {
            for (Path file : files.filter(file -> !file.equals(young)).toList()) {
                Files.setLastModifiedTime(
                        file, FileTime.from(Instant.now().minus(Duration.ofDays(8))));
            }
        }
        assertThat(sql.rows("CALL sys.remove_orphan_files('db.t')"))
                .containsExactly("data/old.lance, 3, false");
        assertThat(old).exists();
        assertThat(sql.rows("CALL sys.remove_orphan_files(`table` => 'db.t', dry_run => false)"))
                .containsExactly("data/old.lance, 3, true");
        assertThat(sql.rows("CALL sys.remove_orphan_files('db.t')")).isEmpty();
        assertThat(old).doesNotExist();
        assertThat(young).exists();
        Map.of(
                        "compact('db.u')", "The database 'db' has [t]",
                        "create_index('db.t', 'bdy', 'full_text')", "Did you mean 'body'?",
                        "create_index('db.t', 'id', 'hnsw')",
                                "can't have an index of the type hnsw",
                        "create_index('db.t', 'v', 'ivf_pq')", "too few values",
                        "expire_versions('db.t')", "Say which versions",
                        "remove_orphan_files('db.t', '1 s')", "1 h or more",
                        "`rollback`('db.t', CAST(5 AS BIGINT))", "Its versions: 1, 17 to 18")
                .forEach(
                        (call, message) ->
                                assertThat(sql.refusal("CALL sys." + call)).contains(message));
    }
}
