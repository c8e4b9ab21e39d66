package dev.featuresink.lance.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Manual;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.lance.schema.LanceField;

/** The statements that the matrix leaves out, and the page on other clients. */
@Tag("cluster")
class TheirTablesInSqlITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    private static final String PAGE = "other-clients.md";

    @TempDir static Path directory;
    private final Sql sql = Sql.batch();

    @BeforeAll
    static void pylanceMakesTheTables() throws Exception {
        Python.runWithPandas(
                """
                import os, sys, lance, lance.arrow, pyarrow as pa
                os.chdir(sys.argv[1])
                for name in ["updated", "bytes", "refusing"]:
                    lance.write_dataset(pa.table({
                        "id": pa.array([1, 2], pa.uint32()),
                        "j": pa.array(['{"a": 1}', "[2]"], pa.json_()),
                        "b": lance.arrow.bfloat16_array([1.0, 2.0]),
                        "u": pa.array([1, 2], pa.uint8()),
                        "d": pa.array(["x", "y"]).dictionary_encode(),
                    }), name + ".lance", data_storage_version="2.1")
                j = pa.array(['{"as": "text"}'], pa.json_())
                nested = {"id": [0], "r": pa.StructArray.from_arrays([j], ["j"]), "l": pa.ListArray.from_arrays([0, 1], j)}
                lance.write_dataset(pa.table(nested), "nested_text.lance", data_storage_version="2.0")
                lance.write_dataset(pa.table(nested).slice(0, 0), "nested.lance", data_storage_version="2.1")
                """,
                directory.toString());
    }

    @BeforeEach
    void useTheCatalog() throws Exception {
        sql.useCatalog(directory, Map.of());
    }

    private static Path at(String table) {
        return directory.resolve(table + ".lance");
    }

    @Test
    void theExampleInTheManualPrintsWhatItSays() throws Exception {
        Sql plain = Sql.batch();
        for (String statement :
                Manual.snippets(PAGE, "sql")
                        .get(0)
                        .replace("/data/", directory + "/")
                        .split(";\\s+")) {
            plain.run(statement);
        }

        assertThat(
                        Python.runWithPandas(
                                Manual.snippets(PAGE, "python")
                                        .get(0)
                                        .replace("/data/", directory + "/")))
                .isEqualTo(Manual.snippets(PAGE, "text").get(0).strip());
        assertThat(sql.rows("SHOW CREATE TABLE images").get(0))
                .contains("'fields.labels.json' = 'true'", "'fields.pixels.shape' = '2,2'");
    }

    /** A row of a DataStream job. */
    public record Image(String labels, float[] pixels) {}

    @Test
    void theBuilderMakesTheSameColumns() throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromData(new Image("{ }", new float[] {1, 2}))
                .sinkTo(
                        LanceSink.builder(Image.class)
                                .setPath(at("built").toString())
                                .setJson("labels")
                                .setTensorShape("pixels", 2, 1)
                                .build());
        env.execute();

        assertThat(sql.rows("SHOW CREATE TABLE built").get(0))
                .contains("'fields.labels.json' = 'true'", "'fields.pixels.shape' = '2,1'");
    }

    @Test
    void addedAndOverwrittenColumnsKeepTheirTypes() throws Exception {
        sql.run("CREATE TABLE grown (id INT)")
                .run("INSERT INTO grown VALUES (1)")
                .run("ALTER TABLE grown SET ('fields.j.json' = 'true', 'fields.t.shape' = '1,2')")
                .run("ALTER TABLE grown ADD (j STRING, t ARRAY<INT>)")
                .run("INSERT OVERWRITE grown VALUES (2, '[ 1 ]', ARRAY[3, 4])");

        assertThat(sql.rows("SELECT * FROM grown")).containsExactly("2, [1], [3, 4]");
        assertThat(sql.rows("SHOW CREATE TABLE grown").get(0))
                .contains("'fields.j.json' = 'true'", "'fields.t.shape' = '1,2'");
    }

    @Test
    void anUpdateSetsSomeRowsAndKeepsTheOthers() throws Exception {
        sql.declare("wide", "id BIGINT, u INT", at("updated"))
                .run("UPDATE updated SET j = '{\"z\": null}', b = 0.25, d = 'z' WHERE id = 1")
                .run("UPDATE wide SET u = 255 WHERE id = 2");

        assertThat(sql.rows("SELECT * FROM updated"))
                .containsExactlyInAnyOrder("1, {\"z\":null}, 0.25, 1, z", "2, [2], 2.0, 255, y");
        assertThat(sql.refusal("UPDATE wide SET u = 65537")).contains("out of its range");
    }

    @Test
    void aColumnThatIsDeclaredAsBytesIsReadAsBytes() throws Exception {
        sql.declare("raw_bytes", "id BIGINT, j BYTES, b BYTES", at("bytes"));

        assertThat(sql.rows("SELECT j, b FROM raw_bytes WHERE id = 2"))
                .containsExactly("[91, 50, 93], [0, 64]");
    }

    @Test
    void changingTheDeclaredKeyTakesLancesKeyAwayWhole() throws Exception {
        Map<String, List<String>> rowsAfter =
                Map.of(
                        "MODIFY b BIGINT",
                        List.of("1, 1, 1", "1, 2, 1"),
                        "DROP PRIMARY KEY",
                        List.of("1, 1, 1", "1, 1, 1", "1, 2, 1"),
                        "MODIFY PRIMARY KEY (v) NOT ENFORCED",
                        List.of("1, 2, 1"));
        for (Map.Entry<String, List<String>> change : rowsAfter.entrySet()) {
            sql.run(
                            "CREATE TABLE keyed (a INT, b INT, v INT NOT NULL, PRIMARY KEY (a, b)"
                                    + " NOT ENFORCED)")
                    .run("INSERT INTO keyed VALUES (1, 1, 1)")
                    .run("ALTER TABLE keyed " + change.getKey())
                    .run("INSERT INTO keyed VALUES (1, 1, 1)")
                    .run("INSERT INTO keyed VALUES (1, 2, 1)");

            assertThat(sql.rows("SELECT * FROM keyed"))
                    .containsExactlyInAnyOrderElementsOf(change.getValue());
            List<LanceField> fields =
                    LanceTables.with(
                            at("keyed").toString(),
                            Map.of(),
                            dataset -> dataset.getLanceSchema().fields());
            assertThat(fields).hasSize(3).noneMatch(LanceField::isUnenforcedPrimaryKey);
            sql.run("DROP TABLE keyed");
        }
    }

    @Test
    void noStatementTakesAnUndeclaredKeyApart() throws Exception {
        sql.declare(
                        "declared",
                        "a INT, b INT, v INT NOT NULL, PRIMARY KEY (a, b) NOT ENFORCED",
                        at("theirs"))
                .run("INSERT INTO declared VALUES (1, 1, 1)");

        Map.of(
                        "ALTER TABLE theirs MODIFY b BIGINT NOT NULL",
                        "[a, b] is in Lance's schema",
                        "ALTER TABLE theirs DROP b",
                        "[a, b] is in Lance's schema",
                        "ALTER TABLE theirs ADD PRIMARY KEY (v) NOT ENFORCED",
                        "has the key [a, b]",
                        "UPDATE theirs SET a = 1",
                        "which an UPDATE can't set")
                .forEach(
                        (statement, message) ->
                                assertThat(sql.refusal(statement)).contains(message));
    }

    @Test
    void jsonWorksInsideRowsAndLists() throws Exception {
        sql.run("INSERT INTO nested VALUES (1, ROW('{ }'), ARRAY['1.50', CAST(NULL AS STRING)])")
                .run("INSERT INTO nested (id) VALUES (2)")
                .rows("CALL sys.compact('nested')");

        assertThat(sql.rows("SELECT id, r.j, l FROM nested"))
                .containsExactlyInAnyOrder("1, {}, [1.5, null]", "2, null, null");
        assertThat(sql.rows("SELECT r.j FROM nested_text")).containsExactly("{\"as\": \"text\"}");
    }

    @Test
    void whatCannotBeDoneSafelyIsRefusedByName() throws Exception {
        Path table = at("refusing");
        sql.declare("by_json", "j STRING PRIMARY KEY NOT ENFORCED", table)
                .declare("by_dictionary", "d STRING PRIMARY KEY NOT ENFORCED", table)
                .declare(
                        "in_json_order",
                        "id BIGINT PRIMARY KEY NOT ENFORCED, j STRING",
                        table,
                        "sequence.field=j")
                .declare("as_bytes", "j BYTES", table)
                .declare("no_json", "d STRING", table, "fields.d.json=true");
        Map.of(
                        "INSERT INTO by_json VALUES ('1')",
                        "is JSON, and can't be in the primary key",
                        "INSERT INTO by_dictionary VALUES ('x')",
                        "is a dictionary, and can't be in",
                        "INSERT INTO in_json_order VALUES (1, '1')",
                        "is JSON, which has no order",
                        "INSERT INTO as_bytes VALUES (x'31')",
                        "but JSON (a STRING) in the table",
                        "INSERT INTO no_json VALUES ('1')",
                        "'fields.d.json' is true",
                        "INSERT OVERWRITE refusing (id) VALUES (1)",
                        "the dictionary of column 'd'",
                        "CREATE TABLE a (j INT) WITH ('fields.j.json' = 'true')",
                        "needs a STRING",
                        "CREATE TABLE a (t ARRAY<INT>) WITH ('fields.t.shape' = '2,0')",
                        "whole numbers from 1",
                        "CREATE TABLE a (t ARRAY<INT>) WITH ('fields.t.shape' = '65536,65536')",
                        "at most 16777216",
                        "CREATE TABLE a (t ARRAY<INT>) WITH ('fields.t.shape' = '2,2',"
                                + " 'fields.t.dimension' = '3')",
                        "makes 4 elements")
                .forEach(
                        (statement, message) ->
                                assertThat(sql.refusal(statement)).contains(message));
        assertThat(sql.rows("SELECT id FROM refusing")).containsExactlyInAnyOrder("1", "2");
    }
}
