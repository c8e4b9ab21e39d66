package dev.featuresink.lance.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The primary key in a table's schema, which Lance's own clients set and go by. */
class LanceKeyTest {
    private static final String COLUMNS = "a STRING, b INT, v INT";

    @TempDir static Path directory;

    @BeforeAll
    static void pylanceMakesTheTables() throws Exception {
        Python.run(
                """
                import os, sys, lance, pyarrow as pa
                os.chdir(sys.argv[1])
                def key(name, type):
                    return pa.field(name, type, False, {"lance-schema:unenforced-primary-key": "true"})
                schema = pa.schema([("v", pa.int32()), key("b", pa.int32()), key("a", pa.string())])
                for name in ["keyless", "contradicted"]:
                    lance.write_dataset(pa.table([[0, 0], [1, 2], ["x", "x"]], schema=schema), name)
                row = pa.field("r", pa.struct([key("id", pa.int32())]), False)
                lance.write_dataset(pa.schema([row]).empty_table(), "nested")
                """,
                directory.toString());
    }

    private static DirectJob jobFor(String table, String... key) throws IOException {
        return DirectJob.of(DirectJob.at(directory.resolve(table)), COLUMNS, key);
    }

    private static List<String> rowsOf(String table) {
        return LanceTables.rows(directory.resolve(table).toString()).stream()
                .map(row -> "" + row.get("a") + row.get("b") + "=" + row.get("v"))
                .sorted()
                .toList();
    }

    @Test
    void aJobWithoutAKeyReplacesStoredPendingAndRivalRows() throws Exception {
        try (DirectJob keyless = jobFor("keyless");
                DirectJob keyed = jobFor("keyless", "a", "b")) {
            keyless.put("x", 1, 1).put("y", 1, 2).put("z", 1, 3).abortCheckpoint();
            Committable pending = keyless.put("y", 1, 4).put("x", 3, 5).barrier();
            keyed.put("z", 1, 6).commit();
            keyless.commit(pending);
            assertThat(rowsOf("keyless")).containsExactly("x1=1", "x2=0", "x3=5", "y1=4", "z1=3");

            keyed.put("y", 1, 7).commit();
        }
        assertThat(rowsOf("keyless")).containsExactly("x1=1", "x2=0", "x3=5", "y1=7", "z1=3");
    }

    @Test
    void anotherKeyIsRefused() {
        assertThatThrownBy(() -> jobFor("contradicted", "a"))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll("declared as [a]", "has the key [b, a]");
    }

    @Test
    void anotherKeyIsRefusedAtTheCommitIfTheTableCameLater() throws Exception {
        try (DirectJob first = jobFor("raced", "a", "b");
                DirectJob second = jobFor("raced", "a", "b", "v")) {
            first.put("x", 1, 1).commit();
            assertThatThrownBy(() -> second.put("x", 1, 2).commit())
                    .hasMessageContaining("has the key [a, b]");
        }
        assertThat(rowsOf("raced")).containsExactly("x1=1");
    }

    @Test
    void rowsFromBeforeTheTableHadAKeyObeyIt() throws Exception {
        try (DirectJob keyless = jobFor("late");
                DirectJob withNull = jobFor("late");
                DirectJob keyed = jobFor("late", "a", "b")) {
            Committable good = keyless.put("x", 1, 1).barrier();
            Committable bad = withNull.put(null, 1, 2).barrier();
            keyed.put("x", 1, 3).put("y", 1, 4).commit();

            keyless.commit(good);
            assertThatThrownBy(() -> withNull.commit(bad)).hasMessageContaining("has null in it");
        }
        assertThat(rowsOf("late")).containsExactly("x1=1", "y1=4");
    }

    @Test
    void aKeyInsideARowIsRefused() {
        assertThatThrownBy(
                        () ->
                                DirectJob.of(
                                        DirectJob.at(directory.resolve("nested")), "r ROW<id INT>"))
                .hasMessageContaining("can't keep 'r.id' unique");
    }

    @Test
    void pylanceMergesByTheKeyOfATableThatAJobCreated() throws Exception {
        try (DirectJob job = jobFor("ours", "b", "a")) {
            job.put("x", 1, 1).put("x", 2, 2).commit();
        }

        Python.run(
                """
                import sys, lance, pyarrow as pa
                table = lance.dataset(sys.argv[1])
                key = [field.name for field in table.schema if b"lance-schema:unenforced-primary-key" in (field.metadata or {})]
                rows = pa.table([["x", "y"], [2, 2], [3, 4]], schema=table.schema)
                table.merge_insert(key).when_matched_update_all().when_not_matched_insert_all().execute(rows)
                """,
                directory.resolve("ours").toString());
        assertThat(rowsOf("ours")).containsExactly("x1=1", "x2=3", "y2=4");
    }
}
