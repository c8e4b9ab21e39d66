package dev.featuresink.lance.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.testutils.logging.LoggerAuditingExtension;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.schema.ColumnAlteration;
import org.slf4j.event.Level;

/** What a catalog's tables and queries keep when definitions and columns change. */
class CatalogChangesITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @RegisterExtension
    final LoggerAuditingExtension log =
            new LoggerAuditingExtension("dev.featuresink.lance.catalog", Level.WARN);

    @TempDir Path directory;
    private Path warehouse;
    private Sql sql;

    @BeforeEach
    void useCatalog() throws Exception {
        warehouse = directory.resolve("lake");
        sql = Sql.batch().useCatalog(warehouse, Map.of());
    }

    private <T> T ask(String table, Function<Dataset, T> question) {
        return LanceTables.with(warehouse.resolve(table + ".lance").toString(), Map.of(), question);
    }

    private String definitionOf(String table) throws Exception {
        return sql.rows("SHOW CREATE TABLE %s", table).get(0);
    }

    private TableDirectory directoryOf(String table) {
        return new TableDirectory(DirectJob.at(warehouse.resolve(table + ".lance")));
    }

    @Test
    void aDefinitionThatCouldNotBeOpenedOrWrittenIsRefused() throws Exception {
        sql.run("CREATE TABLE k (id INT, x DOUBLE NOT NULL, n INT NOT NULL)");
        Map.of(
                        "ALTER TABLE k ADD PRIMARY KEY (id) NOT ENFORCED", "'id' may hold nulls",
                        "ALTER TABLE k ADD PRIMARY KEY (n, id) NOT ENFORCED", "'id' may hold nulls",
                        "ALTER TABLE k ADD fresh INT PRIMARY KEY NOT ENFORCED",
                                "'fresh' may hold nulls",
                        "ALTER TABLE k ADD PRIMARY KEY (x) NOT ENFORCED",
                                "can't be in the primary key",
                        "CREATE TABLE f (x DOUBLE PRIMARY KEY NOT ENFORCED)",
                                "can't be in the primary key",
                        "CREATE TABLE m (bag MULTISET<INT>, n AS CARDINALITY(bag))",
                                "comes back from Lance as another")
                .forEach(
                        (statement, message) ->
                                assertThat(sql.refusal(statement)).contains(message));
        assertThat(ask("k", Dataset::version)).isEqualTo(1);

        sql.run("ALTER TABLE k ADD PRIMARY KEY (n) NOT ENFORCED")
                .run("ALTER TABLE k MODIFY n BIGINT")
                .run("ALTER TABLE k RENAME n TO m");
        assertThat(sql.refusal("ALTER TABLE k MODIFY PRIMARY KEY (id) NOT ENFORCED"))
                .contains("may hold nulls");
        assertThat(ask("k", Dataset::getSchema).toString()).contains("m: Int(64, true) not null");
        assertThat(definitionOf("k")).contains("PRIMARY KEY (`m`)");
        assertThat(sql.run("DROP TABLE k").rows("SHOW TABLES")).isEmpty();
    }

    @Test
    void aStoredKeyOnANullableColumnStillOpensUpsertsAndDrops() throws Exception {
        sql.run("CREATE TABLE k (id INT, v STRING)").run("INSERT INTO k VALUES (1, 'old')");
        directoryOf("k")
                .define(new Definition(Map.of(), List.of("id"), Map.of(), Map.of(), Map.of()));

        sql.run("INSERT INTO k VALUES (1, 'new')");
        assertThat(sql.rows("SELECT * FROM k")).containsExactly("1, new");
        assertThat(sql.run("DROP TABLE k").rows("SHOW TABLES")).isEmpty();
    }

    @Test
    void aRollbackToOtherColumnsLeavesOutOnlyWhatDoesNotFit() throws Exception {
        sql.run("CREATE TABLE t (a INT PRIMARY KEY NOT ENFORCED, n INT, twice AS n * 2)")
                .run("INSERT INTO t VALUES (1, 2)")
                .run("ALTER TABLE t RENAME a TO id")
                .run(
                        "ALTER TABLE t ADD (ts TIMESTAMP(3), later AS ts + INTERVAL '1' DAY,"
                                + " WATERMARK FOR ts AS ts)")
                .run("CALL sys.`rollback`('t', CAST(2 AS BIGINT))");

        assertThat(sql.rows("SELECT * FROM t")).containsExactly("1, 2, 4");
        assertThat(String.join("\n", log.getMessages()))
                .contains("primary key", "computed column 'later'", "watermark");
        assertThat(sql.refusal("INSERT INTO t VALUES (1, 3)"))
                .contains("no longer has those columns");
        sql.run("ALTER TABLE t ADD PRIMARY KEY (a) NOT ENFORCED")
                .run("INSERT INTO t VALUES (1, 3)");
        assertThat(sql.rows("SELECT * FROM t")).containsExactly("1, 3, 6");
        assertThat(sql.run("DROP TABLE t").rows("SHOW TABLES")).isEmpty();
    }

    @Test
    void formulasThatFitAreAllKept() throws Exception {
        sql.run(
                """
                CREATE TABLE t (`a b` INT, r ROW<x INT>, rs ARRAY<ROW<y INT>>, s CHAR(2), ts TIMESTAMP(0),
                  c1 AS r.x + `a b`, c2 AS CAST(r AS ROW<z BIGINT>), c3 AS s || 'it''s `no` column', c4 AS rs[1].y,
                  c5 AS PROCTIME(), c6 AS TO_TIMESTAMP_LTZ(`a b`, 3), c7 AS CURRENT_TIMESTAMP, c8 AS IFNULL(s, 'x'),
                  c9 AS LOCALTIME, WATERMARK FOR c6 AS c6 - INTERVAL '1' SECOND)
                """);
        assertThat(sql.rows("DESCRIBE t")).hasSize(14);
        assertThat(definitionOf("t")).contains("WATERMARK FOR `c6`");
        for (int precision = 0; precision <= 3; precision++) {
            sql.run("CREATE TABLE w (ts TIMESTAMP(%d), WATERMARK FOR ts AS ts)", precision);
            assertThat(definitionOf("w")).contains("WATERMARK FOR `ts`");
            sql.run("DROP TABLE w");
        }
        assertThat(log.getMessages()).isEmpty();
    }

    @Test
    void aPinnedQueryOutlivesSchemaChanges() throws Exception {
        sql.run("CREATE TABLE t (id INT, name STRING, x INT)")
                .run("INSERT INTO t VALUES (1, 'a', 7)")
                .run("CALL sys.create_tag('t', 'v1')")
                .run("ALTER TABLE t ADD (h INT, l ARRAY<STRING>)")
                .run("ALTER TABLE t MODIFY id BIGINT")
                .run("INSERT INTO t VALUES (2, 'b', 8, 9, ARRAY['c'])");
        String pinned = " FROM t /*+ OPTIONS('scan.tag'='v1') */";

        assertThat(sql.rows("SELECT id" + pinned)).containsExactly("1");
        assertThat(sql.rows("SELECT l, id, h, name" + pinned + " WHERE h IS NULL AND x = 7"))
                .containsExactly("null, 1, null, a");
        assertThat(sql.rows("SELECT h" + pinned)).containsExactly("null");
        assertThat(sql.rows("SELECT COUNT(*)" + pinned + " WHERE h = 9")).containsExactly("0");

        sql.run("ALTER TABLE t RENAME name TO title")
                .run("ALTER TABLE t DROP x")
                .run("ALTER TABLE t ADD x STRING");
        assertThat(sql.rows("SELECT id FROM t /*+ OPTIONS('scan.version'='2') */"))
                .containsExactly("1");
        // Nulls would be wrong for both.
        assertThat(sql.refusal("SELECT title, x" + pinned))
                .contains(
                        "no column 'title'", "'x' is declared as STRING", "FOR SYSTEM_TIME AS OF");
        sql.declare("misspelt", "idd INT", warehouse.resolve("t.lance"), "scan.tag=v1");
        assertThat(sql.refusal("EXPLAIN SELECT * FROM misspelt")).contains("no column 'idd'");
    }

    @Test
    void aTemporaryTableThatAQueryUsesTwiceKeepsItsConnector() throws Exception {
        Path file = Files.writeString(directory.resolve("rows.csv"), "1,2\n");
        sql.run(
                        "CREATE TEMPORARY TABLE f (a INT, b INT) WITH ('connector' = 'filesystem',"
                                + " 'path' = '%s', 'format' = 'csv')",
                        file)
                .declare("own", "a INT, b INT", directory.resolve("own.lance"))
                .run("INSERT INTO own VALUES (3, 4)");

        assertThat(
                        sql.rows(
                                "SELECT a FROM f UNION ALL SELECT b FROM f UNION ALL SELECT a FROM"
                                        + " own UNION ALL SELECT b FROM own"))
                .containsExactlyInAnyOrder("1", "2", "3", "4");
    }

    @Test
    void likeKeepsHowColumnsAreStoredAndAsWarns() throws Exception {
        sql.run(
                        """
                        CREATE TABLE t (id BIGINT, v ARRAY<FLOAT>, half ARRAY<FLOAT>, b BYTES, s ARRAY<STRING>)
                        WITH ('fields.v.dimension' = '2', 'fields.half.dimension' = '3', 'fields.half.float16' = 'true',
                          'fields.b.blob' = 'true', 'fields.s.compression' = 'zstd')
                        """)
                .run("ALTER TABLE t RENAME v TO w")
                .run("INSERT INTO t VALUES (1, ARRAY[1, 2], ARRAY[3, 4, 5], X'01', ARRAY['a'])")
                .run("CREATE TABLE twin LIKE t")
                .run("INSERT INTO twin SELECT * FROM t");

        assertThat(ask("twin", Dataset::getSchema)).isEqualTo(ask("t", Dataset::getSchema));
        assertThat(ask("twin", Dataset::getSchema).toString()).contains("w: FixedSizeList(2)");
        assertThat(sql.rows("SELECT w, half, b FROM twin"))
                .containsExactly("[1.0, 2.0], [3.0, 4.0, 5.0], [1]");
        assertThat(sql.refusal("ALTER TABLE t RESET ('fields.w.dimension')"))
                .contains("can't change how");
        assertThat(log.getMessages()).isEmpty();

        sql.run("CREATE TABLE plain WITH ('fields.half.dimension' = '3') AS SELECT * FROM t");
        sql.tables().getConfig().set("table.rtas-ctas.atomicity-enabled", "true");
        sql.run("CREATE TABLE staged AS SELECT w FROM t");
        assertThat(log.getMessages())
                .allMatch(message -> message.contains("set 'fields.w.dimension'"))
                .anyMatch(message -> message.contains("default.plain"))
                .anyMatch(message -> message.contains("default.staged"));
    }

    @Test
    void aProcedureTakesABareNameFromItsDatabaseOrWarns() throws Exception {
        sql.run("CREATE TABLE users (id INT)")
                .run("CREATE TABLE only_here (id INT)")
                .run("CREATE DATABASE prod")
                .run("USE prod")
                .run("CREATE TABLE users (id INT)");

        sql.run("CALL create_tag('users', 'current')")
                .run("CALL `default`.create_tag('users', 'named')")
                .run("CALL sys.create_tag('prod.users', 'full')")
                .run("CALL sys.create_tag('only_here', 'single')");
        assertThat(log.getMessages()).isEmpty();
        assertThat(sql.refusal("CALL create_tag('only_here', 'x')"))
                .contains("The database 'prod' has [users]");
        sql.run("CALL sys.create_tag('users', 'bare')");

        assertThat(log.getMessages())
                .singleElement()
                .asString()
                .contains("acts on default.users", "[prod.users]");
        assertThat(tagsOf("prod/users")).containsExactlyInAnyOrder("current", "full");
        assertThat(tagsOf("users")).containsExactlyInAnyOrder("named", "bare");
    }

    private List<String> tagsOf(String table) {
        return ask(
                table,
                dataset -> dataset.tags().list().stream().map(tag -> tag.getName()).toList());
    }

    private List<String> indexesOf(String table) {
        return ask(
                table,
                dataset ->
                        dataset.getIndexes().stream()
                                .map(
                                        index ->
                                                "%s %s %s"
                                                        .formatted(
                                                                index.name(),
                                                                index.indexType(),
                                                                dataset.getIndexStatistics(
                                                                                index.name())
                                                                        .get("num_unindexed_rows")))
                                .toList());
    }

    @Test
    void indexesOutliveAWiderTypeAndANewName() throws Exception {
        sql.run("CREATE TABLE t (id INT, g SMALLINT, z INT, gone INT)")
                .run(
                        "INSERT INTO t SELECT n, CAST(n + 10 AS SMALLINT), n, n FROM (VALUES (1),"
                                + " (2), (3)) AS v (n)")
                .run("DELETE FROM t WHERE id = 1")
                .run("CALL sys.create_index('t', 'id', 'btree')")
                .run("CALL sys.create_index('t', 'g', 'bitmap')")
                .run(
                        "ALTER TABLE t SET ('maintenance.index.g.type' = 'bitmap',"
                                + " 'maintenance.index.gone.type' = 'btree')")
                .run("ALTER TABLE t MODIFY (id BIGINT, g INT)")
                .run("ALTER TABLE t RENAME g TO h")
                .run("ALTER TABLE t DROP gone");

        assertThat(indexesOf("t")).containsExactlyInAnyOrder("id_idx BTREE 0", "g_idx BITMAP 0");
        assertThat(sql.rows("SELECT * FROM t WHERE id = 2 OR h = 13"))
                .containsExactlyInAnyOrder("2, 12, 2", "3, 13, 3");
        assertThat(definitionOf("t"))
                .contains("maintenance.index.h.type")
                .doesNotContain("index.g");

        IndexParams zones =
                IndexParams.builder()
                        .setScalarIndexParams(ScalarIndexParams.create("zonemap"))
                        .build();
        ask(
                "t",
                dataset ->
                        dataset.createIndex(
                                List.of("z"),
                                IndexType.ZONEMAP,
                                Optional.of("zones"),
                                zones,
                                false));
        long version = ask("t", Dataset::version);
        assertThat(sql.refusal("ALTER TABLE t MODIFY z BIGINT")).contains("has the index 'zones'");
        assertThat(ask("t", Dataset::version)).isEqualTo(version);
    }

    /** Lance writes a widened column itself, and in format 2.2 it moves such nulls of booleans. */
    @Test
    void alternatingNullsStayInPlaceInAWiderType() throws Exception {
        sql.run("CREATE TABLE t (id INT, n TINYINT) WITH ('write.data-storage-version' = '2.2')")
                .run(
                        "CREATE TEMPORARY TABLE ids (id INT) WITH ('connector' = 'datagen',"
                                + " 'rows-per-second' = '1000000', 'fields.id.kind' = 'sequence',"
                                + " 'fields.id.start' = '1', 'fields.id.end' = '30000',"
                                + " 'number-of-rows' = '30000')")
                .run(
                        "INSERT INTO t SELECT id, CASE WHEN id > 12000 OR MOD(id, 5) IN (0, 2, 3)"
                                + " THEN CAST(MOD(id, 2) AS TINYINT) END FROM ids ORDER BY id")
                .run("ALTER TABLE t MODIFY n SMALLINT");

        assertThat(
                        sql.rows(
                                "SELECT COUNT(*), COUNT(CASE WHEN id <= 12000 AND MOD(id, 5) IN (1,"
                                        + " 4) THEN 1 END) FROM t WHERE n IS NULL"))
                .containsExactly("4800, 4800");
    }

    /** When this fails, Lance has changed, and so must {@link WidenedIndexes}. */
    @Test
    void lanceStillDropsTheIndexOfAColumnThatItCasts() throws Exception {
        sql.run("CREATE TABLE t (id INT)")
                .run("INSERT INTO t VALUES (1)")
                .run("CALL sys.create_index('t', 'id', 'btree')");
        List<String> left =
                ask(
                        "t",
                        dataset -> {
                            dataset.alterColumns(
                                    List.of(
                                            new ColumnAlteration.Builder("id")
                                                    .castTo(
                                                            new ArrowType.Null() {
                                                                @Override
                                                                public String toString() {
                                                                    return "Int64";
                                                                }
                                                            })
                                                    .build()));
                            return dataset.listIndexes();
                        });
        assertThat(left).isEmpty();
    }
}
