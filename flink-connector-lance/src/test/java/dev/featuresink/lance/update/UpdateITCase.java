package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** UPDATE and DELETE in batch SQL. */
class UpdateITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path table;

    private List<String> rows() {
        return LanceTables.rows(table.toString()).stream()
                .map(row -> row.values().toString())
                .toList();
    }

    private Sql filled(String columns) throws Exception {
        return Sql.batch()
                .declare("t", columns, table, "write.max-rows-per-file=2")
                .run(
                        "INSERT INTO t (id, name, score) VALUES (1, 'a', 10), (2, 'bb', 20), (3,"
                                + " 'ccc', 30), (4, 'dd', 40), (5, 'e', 50)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"id INT", "id INT PRIMARY KEY NOT ENFORCED"})
    void updatesAndDeletesWithAnyExpression(String id) throws Exception {
        Sql sql = filled(id + ", name STRING, score BIGINT");
        sql.run(
                "UPDATE t SET score = score + CHAR_LENGTH(name), name = UPPER(name) WHERE id > 1"
                        + " AND MOD(id, 4) <> 0");
        assertThat(rows())
                .containsExactlyInAnyOrder(
                        "[1, a, 10]", "[2, BB, 22]", "[3, CCC, 33]", "[4, dd, 40]", "[5, E, 51]");
        sql.run("DELETE FROM t WHERE score > (SELECT AVG(score) FROM t) AND CHAR_LENGTH(name) < 3");
        sql.run("UPDATE t SET score = 7");
        assertThat(rows()).containsExactlyInAnyOrder("[1, a, 7]", "[2, BB, 7]", "[3, CCC, 7]");
        assertThat(LanceTables.versions(table.toString())).containsExactly(1L, 2L, 3L, 4L);
    }

    @Test
    void takesSubqueries() throws Exception {
        Sql sql = filled("id INT, name STRING, score BIGINT");
        sql.run(
                "CREATE TEMPORARY VIEW other (k, v) AS VALUES (1, 100), (2, 200), (2, 300), (4,"
                        + " 400)");
        sql.run("DELETE FROM t WHERE id IN (SELECT id + 4 FROM t)");
        sql.run("DELETE FROM t WHERE id NOT IN (SELECT k FROM other)");
        assertThat(rows()).containsExactlyInAnyOrder("[1, a, 10]", "[2, bb, 20]", "[4, dd, 40]");
        sql.run("UPDATE t SET name = 'x' WHERE id IN (SELECT k FROM other WHERE v > 100)");
        assertThat(rows()).containsExactlyInAnyOrder("[1, a, 10]", "[2, x, 20]", "[4, x, 40]");
    }

    @Test
    void aTableWithComputedColumnsDeclaresTheOrigin() throws Exception {
        String columns = "id INT, twice AS id * 2, name STRING, score BIGINT";
        Sql sql =
                filled(columns)
                        .declare("u", columns + ", row_origin BYTES METADATA VIRTUAL", table);
        assertThat(sql.refusal("UPDATE t SET score = 0"))
                .contains("Add the column 'row_origin BYTES METADATA VIRTUAL'");
        sql.run("DELETE FROM u WHERE MOD(twice, 4) = 0");
        assertThat(rows()).containsExactlyInAnyOrder("[1, a, 10]", "[3, ccc, 30]", "[5, e, 50]");
        sql.run("UPDATE u SET score = twice WHERE twice > 2");
        assertThat(rows()).containsExactlyInAnyOrder("[1, a, 10]", "[3, ccc, 6]", "[5, e, 10]");
    }
}
