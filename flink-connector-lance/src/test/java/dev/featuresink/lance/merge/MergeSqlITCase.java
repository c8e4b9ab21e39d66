package dev.featuresink.lance.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Merge engines as SQL users meet them: column lists, updating queries, stored rules and refusals.
 */
class MergeSqlITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final String KEYED = "id INT PRIMARY KEY NOT ENFORCED, ";
    private static final String AGGREGATION = "'merge-engine' = 'aggregation'";
    private static final String PARTIAL = "'merge-engine' = 'partial-update'";

    @TempDir Path directory;

    private final Sql sql = Sql.in(RuntimeExecutionMode.STREAMING);
    private int declared;

    /** Another declaration of the same table, as another job would have it. */
    private String job(String columns, String... options) throws Exception {
        String name = "job" + ++declared;
        sql.run(
                "CREATE TEMPORARY TABLE %s (%s) WITH ('connector' = 'lance', 'path' = '%s'%s)",
                name,
                columns,
                directory.resolve("t.lance"),
                Stream.of(options).map(option -> ", " + option).collect(Collectors.joining()));
        return name;
    }

    private List<String> rows() {
        return LanceTables.rows(directory.resolve("t.lance").toString()).stream()
                .map(row -> row.values().toString())
                .sorted()
                .toList();
    }

    @Test
    void columnsThatAJobLeavesOutKeepTheirValuesWhateverTheirFunction() throws Exception {
        String all =
                job(
                        KEYED + "total INT, latest STRING, v ARRAY<FLOAT>",
                        AGGREGATION,
                        "'fields.total.aggregate-function' = 'sum'",
                        "'fields.latest.aggregate-function' = 'last_value'",
                        "'fields.v.dimension' = '2'");
        sql.run(
                "INSERT INTO %s VALUES (1, 1, 'a', ARRAY[CAST(1 AS FLOAT), CAST(2 AS FLOAT)])",
                all);
        sql.run("INSERT INTO %s (total, id) VALUES (2, 1), (3, 1), (4, 2)", all);
        // It inherits the rules.
        sql.run("INSERT INTO %s VALUES (1, 10)", job(KEYED + "total INT"));
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        batch.run("INSERT INTO t (id, total) VALUES (1, 100), (2, 100)");

        assertThat(rows()).containsExactly("[1, 116, a, [1.0, 2.0]]", "[2, 104, null, null]");
    }

    @Test
    void anUpdatingQueryTakesItsEarlierRowsOutOfASum() throws Exception {
        sql.run(
                "INSERT INTO %s VALUES (1, 100)",
                job(
                        KEYED + "total BIGINT",
                        AGGREGATION,
                        "'fields.total.aggregate-function' = 'sum'"));
        sql.run(
                "INSERT INTO %s SELECT id, COUNT(*) FROM (VALUES (1), (1), (1), (2), (2)) AS t (id)"
                        + " GROUP BY id",
                job(KEYED + "total BIGINT"));

        assertThat(rows()).containsExactly("[1, 103]", "[2, 2]");
    }

    @Test
    void aPlainTableTakesRulesAndANewColumnBringsItsOwn() throws Exception {
        sql.run(
                "INSERT INTO %s VALUES (1, 'a') ON CONFLICT DO DEDUPLICATE",
                job(KEYED + "name STRING"));
        String counts =
                job(
                        KEYED + "n INT",
                        AGGREGATION,
                        "'fields.n.aggregate-function' = 'sum'",
                        "'sink.schema-evolution' = 'add-columns'");
        String highest =
                job(
                        KEYED + "m INT",
                        "'fields.m.aggregate-function' = 'max'",
                        "'sink.schema-evolution' = 'add-columns'");
        for (String each : List.of(counts, highest, counts)) {
            sql.run("INSERT INTO %s VALUES (1, 3), (1, 2)", each);
        }

        assertThat(rows()).containsExactly("[1, a, 10, 3]");
    }

    @Test
    void anOverwriteMergesItsOwnChangesAlone() throws Exception {
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        batch.run(
                "CREATE TABLE t (%s n INT) WITH (%s, 'fields.n.aggregate-function' = 'sum')",
                KEYED, AGGREGATION);
        batch.run("INSERT INTO t VALUES (1, 5), (2, 5)");
        batch.run("INSERT OVERWRITE t VALUES (1, 1), (1, 1)");
        batch.run("INSERT INTO t VALUES (1, 1)");

        assertThat(rows()).containsExactly("[1, 3]");
    }

    @Test
    void aJobThatContradictsTheStoredRulesIsRefusedAtPlanning() throws Exception {
        String columns = KEYED + "a INT, s INT";
        sql.run(
                "INSERT INTO %s VALUES (1, 1, 1)",
                job(columns, PARTIAL, "'fields.s.sequence-group' = 'a'"));
        Map.of(
                        job(columns, AGGREGATION),
                                "'merge-engine' is 'aggregation' in the job, but 'partial-update'"
                                        + " in the table",
                        job(columns, "'sequence.field' = 's'"),
                                "'sequence.field' is 's' in the job, but not set in the table",
                        job(columns, "'fields.a.aggregate-function' = 'sum'"),
                                "'fields.a.aggregate-function' is 'sum' in the job, but not set",
                        job(columns, "'fields.a.sequence-group' = 's'"),
                                "The sequence group of column 'a' is '[a]' in the job, but '[s]'",
                        job("id INT, a INT, s INT"),
                                "The primary key is [] in the job, but [id] in the table")
                .forEach(
                        (name, cause) ->
                                assertThat(
                                                sql.refusal(
                                                        "EXPLAIN INSERT INTO %s VALUES (1, 2, 3)",
                                                        name))
                                        .contains(cause));
        assertThat(
                        Sql.batch()
                                .declare(
                                        "keyless",
                                        "id INT, a INT, s INT",
                                        directory.resolve("t.lance"))
                                .refusal("UPDATE keyless SET id = 2"))
                .contains("have the key [id]");
        assertThat(sql.refusal("EXPLAIN INSERT INTO %s (id, a) VALUES (1, 2)", job(columns)))
                .contains("Column 's' orders the job's changes, but the job doesn't write it");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    a INT          | 'merge-engine' = 'first-row', 'sequence.field' = 'a'                       | Remove 'sequence.field'
                    total INT      | 'sequence.field' = 'totl'                                                  | Did you mean 'total'?
                    a INT          | 'sequence.field' = 'id'                                                    | is in the primary key
                    a ARRAY<INT>   | 'sequence.field' = 'a'                                                     | has no order
                    a INT          | 'fields.a.aggregate-function' = 'sum'                                      | need 'merge-engine'
                    a INT, b INT   | 'fields.a.sequence-group' = 'b'                                            | need 'merge-engine'
                    a INT          | 'partial-update.remove-record-on-delete' = 'true'                          | needs 'merge-engine'
                    a INT          | 'merge-engine' = 'aggregation', 'fields.a.aggregate-function' = 'product'  | must be sum, min
                    a STRING       | 'merge-engine' = 'aggregation', 'fields.a.aggregate-function' = 'sum'      | has no sum
                    a INT          | 'merge-engine' = 'partial-update', 'fields.a.aggregate-function' = 'sum'   | needs a sequence group
                    a INT NOT NULL | 'merge-engine' = 'partial-update'                                          | Remove NOT NULL
                    a BYTES        | 'merge-engine' = 'partial-update', 'fields.a.blob' = 'true'                | Keep blobs
                    """)
    void rulesThatCannotWorkAreRefusedBeforeATableIsMade(
            String columns, String options, String cause) throws Exception {
        sql.useCatalog(directory, Map.of());
        assertThat(sql.refusal("CREATE TABLE t (%s %s) WITH (%s)", KEYED, columns, options))
                .contains(cause);
        assertThat(sql.rows("SHOW TABLES")).isEmpty();
    }

    @Test
    void alterTableAddsRulesButChangesNone() throws Exception {
        Sql batch = Sql.batch().useCatalog(directory, Map.of());
        batch.run(
                "CREATE TABLE t (%s s INT) WITH (%s, 'sequence.field' = 's')", KEYED, AGGREGATION);
        batch.run("ALTER TABLE t ADD n INT")
                .run("ALTER TABLE t SET ('fields.n.aggregate-function' = 'sum')");
        sql.run("INSERT INTO %s VALUES (1, 2, 3), (1, 1, 4)", job(KEYED + "s INT, n INT"));

        assertThat(rows()).containsExactly("[1, 2, 7]");
        Map.of(
                        "SET ('fields.n.aggregate-function' = 'max')", "but 'sum' in the table",
                        "RESET ('merge-engine')", "can't be reset",
                        "RENAME n TO m", "can't be renamed",
                        "DROP s", "There is no column 's'",
                        "DROP PRIMARY KEY", "needs a primary key")
                .forEach(
                        (change, cause) ->
                                assertThat(batch.refusal("ALTER TABLE t " + change))
                                        .contains(cause));
    }
}
