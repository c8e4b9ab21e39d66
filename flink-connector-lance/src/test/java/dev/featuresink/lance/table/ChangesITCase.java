package dev.featuresink.lance.table;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Upserts and deletes in SQL. */
class ChangesITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path table;

    private List<String> rows() {
        return LanceTables.rows(table.toString()).stream()
                .map(row -> row.values().toString())
                .toList();
    }

    @Test
    void aStreamingAggregateWithRetractionsEndsAsItsLastValues() throws Exception {
        Sql sql =
                Sql.in(RuntimeExecutionMode.STREAMING)
                        .declare(
                                "t",
                                "k BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT",
                                table,
                                "sink.parallelism=3");
        sql.tables().getConfig().set("execution.checkpointing.interval", "50 ms");
        sql.run(
                "CREATE TABLE numbers (i BIGINT) WITH ('connector' = 'datagen', 'fields.i.kind' ="
                        + " 'sequence', 'fields.i.start' = '0', 'fields.i.end' = '2002',"
                        + " 'rows-per-second' = '2000')");
        sql.run(
                "INSERT INTO t SELECT MOD(i, 5), COUNT(*) FROM numbers GROUP BY MOD(i, 5) HAVING"
                        + " COUNT(*) < 401");

        assertThat(rows()).containsExactlyInAnyOrder("[3, 400]", "[4, 400]");
    }

    @Test
    void deleteAndTruncateWorkInBatch() throws Exception {
        Sql sql = Sql.batch().declare("t", "id INT, name STRING, score DOUBLE", table);
        sql.declare("keyed", "id INT PRIMARY KEY NOT ENFORCED, name STRING, score DOUBLE", table);
        sql.run(
                "INSERT INTO t VALUES (1, 'it''s', 0.9), (2, 'b', 0.1), (3, CAST(NULL AS STRING),"
                        + " 0.9), (4, 'dd', CAST(NULL AS DOUBLE)), (5, 'e', 0.9), (6, 'f', 0.9)");

        sql.run("DELETE FROM t WHERE name = 'it''s' OR score < 0.5")
                .run("DELETE FROM t WHERE id IN (6, 7) AND name IS NOT NULL");
        assertThat(sql.rows("SELECT id FROM t")).containsExactlyInAnyOrder("3", "4", "5");

        assertThat(
                        sql.declare("pinned", "id INT", table, "scan.version=1")
                                .refusal("DELETE FROM pinned"))
                .contains("pinned to a version");
        sql.run("DELETE FROM keyed WHERE CHAR_LENGTH(name) = 2");
        assertThat(rows()).containsExactlyInAnyOrder("[3, null, 0.9]", "[5, e, 0.9]");
        sql.run("TRUNCATE TABLE t");
        assertThat(rows()).isEmpty();
        sql.run("INSERT INTO keyed VALUES (1, 'a', 1)")
                .run("INSERT OVERWRITE keyed VALUES (2, 'a', 1), (2, 'a', 1)");
        assertThat(rows()).containsExactly("[2, a, 1.0]");
    }

    /** Flink's planner may copy a sink at any step. */
    @Test
    void aCopyOfTheSinkDeletesOnlyTheRowsOfTheCondition() throws Exception {
        Sql.batch().declare("t", "flag BOOLEAN", table).run("INSERT INTO t VALUES (TRUE), (FALSE)");
        ResolvedSchema schema = ResolvedSchema.of(Column.physical("flag", DataTypes.BOOLEAN()));
        CatalogTable declared =
                CatalogTable.newBuilder()
                        .schema(Schema.newBuilder().fromResolvedSchema(schema).build())
                        .options(Map.of("path", table.toString()))
                        .build();
        LanceTableSink sink =
                new LanceTableSink(
                        new SqlTable(
                                "lance",
                                "t",
                                new ResolvedCatalogTable(declared, schema),
                                LanceTableFactory.OPTIONS,
                                true));

        assertThat(
                        sink.applyDeleteFilters(
                                List.of(
                                        new FieldReferenceExpression(
                                                "flag", DataTypes.BOOLEAN(), 0, 0))))
                .isTrue();
        ((LanceTableSink) sink.copy()).executeDeletion();

        assertThat(rows()).containsExactly("[false]");
    }

    @Test
    void aBatchJobEndsWithARoundOfMaintenance() throws Exception {
        Sql sql =
                Sql.batch()
                        .declare(
                                "t",
                                "id INT",
                                table,
                                "write.max-rows-per-file=1",
                                "sink.parallelism=1",
                                "maintenance.expire.retain-last=1");
        sql.run("INSERT INTO t VALUES (1)").run("INSERT INTO t VALUES (2)");

        assertThat(LanceTables.versions(table.toString())).containsExactly(2L);
    }
}
