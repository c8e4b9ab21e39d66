package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.memwal.InitializeMemWalParams;

/** Tables that Lance 7 misreads give the right rows in SQL, or a refusal that names the cause. */
@Tag("cluster")
class ForeignTablesITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir static Path directory;
    private final Sql sql = Sql.batch();

    @BeforeAll
    static void pylanceWritesTheTables() throws Exception {
        Python.run(
                """
                import glob, os, sys, lance, pyarrow as pa
                os.chdir(sys.argv[1])
                def write(name, columns, **more):
                    return lance.write_dataset(pa.table(columns), name + ".lance", **more)
                def patch(name, old, new):
                    manifest = max(glob.glob(name + ".lance/_versions/*.manifest"))
                    content = open(manifest, "rb").read()
                    at = content.rindex(old)
                    open(manifest, "wb").write(content[:at] + new + content[at + len(old):])

                write("seven", {"id": range(7), "kind": ["k"] * 7, "n": [0] * 4 + [1] * 3})

                table = write("zones", {"id": range(40), "g": [i // 10 % 2 for i in range(40)]}, max_rows_per_file=10)
                table.delete("id % 10 < 3")
                table.create_scalar_index("g", "ZONEMAP")

                table = write("merged", {"id": range(3), "c": ["x", "old", "x"], "n": range(3)})
                table.create_scalar_index("c", "BITMAP")
                table.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [1], "c": ["new"]}))

                write("nulls", {"id": range(4), "a": [None, 1, 5, 9], "b": [1, 1, 1, 1], "f": [None, 1.0, 5.0, 9.0]})

                # The last fragment's id, and the last file's minor version.
                write("twice", {"id": range(3)}, max_rows_per_file=1)
                patch("twice", bytes([8, 2, 18]), bytes([8, 1, 18]))
                write("mixed", {"id": range(3)}, max_rows_per_file=1, data_storage_version="2.1")
                patch("mixed", bytes([32, 2, 40, 1]), bytes([32, 2, 40, 0]))

                write("logged", {"id": range(3)})
                """,
                directory.toString());
        LanceTables.with(
                directory.resolve("logged.lance").toString(),
                Map.of(),
                dataset -> {
                    dataset.initializeMemWal(new InitializeMemWalParams().withUnsharded());
                    return dataset.version();
                });
    }

    @BeforeEach
    void useTheCatalog() throws Exception {
        sql.useCatalog(directory, Map.of());
    }

    @Test
    void aLimitGivesItsRowsThoughAnIndexCoversPartOfTheFilter() throws Exception {
        sql.rows("CALL sys.create_index('seven', 'kind', 'btree')");

        assertThat(sql.rows("SELECT id FROM seven WHERE kind = 'k' AND n = 1 LIMIT 3"))
                .containsExactlyInAnyOrder("4", "5", "6");
    }

    @Test
    void aZoneMapLosesNoRows() throws Exception {
        assertThat(sql.rows("SELECT id FROM zones WHERE g = 1")).hasSize(14);
        sql.run("DELETE FROM zones WHERE g = 1");
        assertThat(sql.rows("SELECT COUNT(*) FROM zones")).containsExactly("14");
    }

    @Test
    void optimizingABitmapBringsNoOldValueBack() throws Exception {
        assertThat(sql.rows("CALL sys.optimize_indexes('merged')")).containsExactly("c_idx");

        assertThat(sql.rows("SELECT id FROM merged WHERE c = 'old'")).isEmpty();
        sql.run("DELETE FROM merged WHERE c = 'old'");
        assertThat(
                        Python.run(
                                """
                                import sys, lance
                                print(lance.dataset(sys.argv[1]).to_table()["c"].to_pylist())
                                """,
                                directory.resolve("merged.lance").toString()))
                .isEqualTo("['x', 'new', 'x']");
    }

    /** Lance folds two lists without a common value into FALSE, even for a null. */
    @Test
    void aNullMeetsNoNegatedLists() throws Exception {
        for (String filter :
                List.of(
                        "NOT (a IN (1, 2, 3, 4) AND a IN (5, 6, 7, 8))",
                        "NOT (a = 1 AND b = 1 AND a = 5)",
                        "NOT ((a IN (1, 2, 3, 4) OR b = 0) AND (a IN (5, 6, 7, 8) OR b = 0))",
                        "(a NOT IN (1, 2, 3, 4) AND b = 1) OR (a NOT IN (5, 6, 7, 8) AND b = 1)",
                        "NOT (f IN (1, 2, 3, 4) AND f IN (5, 6, 7, 8))")) {
            assertThat(sql.rows("SELECT id FROM nulls WHERE " + filter))
                    .as(filter)
                    .containsExactlyInAnyOrder("1", "2", "3");
        }
        sql.run(
                "DELETE FROM nulls WHERE NOT ((a IN (1, 2, 3, 4) OR b = 0) AND (a IN (5, 6, 7, 8)"
                        + " OR b = 0))");
        assertThat(sql.rows("SELECT id FROM nulls")).containsExactly("0");
    }

    @ParameterizedTest
    @CsvSource({
        "twice, has two fragments with the id 1",
        "mixed, 'mixes data files of the formats [2.0, 2.1]'",
        "logged, has a MemWAL"
    })
    void aTableThatLanceWouldMisreadIsRefusedButCanBeDropped(String table, String cause)
            throws Exception {
        for (String statement :
                List.of(
                        "SELECT * FROM %s",
                        "SELECT COUNT(*) FROM %s",
                        "DELETE FROM %s WHERE id = 1",
                        "TRUNCATE TABLE %s",
                        "CALL sys.compact('%s')",
                        "CALL sys.create_index('%s', 'id', 'btree')",
                        "CALL sys.optimize_indexes('%s')")) {
            assertThat(sql.refusal(statement, table)).as(statement).contains(cause);
        }
        if (table.equals("logged")) {
            assertThat(sql.refusal("INSERT INTO logged VALUES (3)")).contains(cause);
            assertThat(sql.refusal("INSERT OVERWRITE logged VALUES (3)")).contains(cause);
        }

        sql.run("DROP TABLE %s", table);
        assertThat(Files.exists(directory.resolve(table + ".lance/data"))).isFalse();
    }
}
