package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Path;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;

/** A keyed table of scalar rows, named {@code t}, in each format that gives a changelog. */
enum KeyedFormat {
    LANCE("Lance", "lance", "'maintenance.compaction.enabled' = 'true'"),
    PAIMON_LOOKUP(
            "Paimon, changelog-producer = lookup",
            "paimon",
            "'bucket' = '2', 'changelog-producer' = 'lookup'"),
    PAIMON("Paimon, without a changelog", "paimon", "'bucket' = '2'");

    private final String label;
    private final String catalog;
    private final String options;

    KeyedFormat(String label, String catalog, String options) {
        this.label = label;
        this.catalog = catalog;
        this.options = options;
    }

    String label() {
        return label;
    }

    /** A session in which the table exists. */
    StreamTableEnvironment open(StreamExecutionEnvironment env, Path warehouse) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.getConfig()
                .set("table.exec.sink.upsert-materialize", "NONE")
                .set("table.exec.sink.require-on-conflict", "false");
        tables.executeSql(
                "CREATE CATALOG lake WITH ('type' = '%s', 'warehouse' = '%s')"
                        .formatted(catalog, warehouse));
        tables.useCatalog("lake");
        tables.executeSql(
                "CREATE TABLE IF NOT EXISTS t (%s, PRIMARY KEY (id) NOT ENFORCED) WITH (%s)"
                        .formatted(Workload.SCALARS.columns(), options));
        return tables;
    }

    static void upsert(StreamTableEnvironment tables, DataStream<RowData> rows) {
        tables.createStatementSet()
                .addInsert("t", tables.fromDataStream(rows))
                .attachAsDataStream();
    }

    /**
     * Every change since the table was made, with the old images. It looks for new ones every 10
     * ms.
     */
    DataStream<Row> follow(StreamTableEnvironment tables) {
        String from =
                this == LANCE
                        ? "'scan.changelog' = 'full', 'scan.after-version' = '0'"
                        : "'scan.snapshot-id' = '1'";
        return tables.toChangelogStream(
                tables.sqlQuery(
                        "SELECT * FROM t /*+ OPTIONS(%s, 'continuous.discovery-interval' = '10 ms') */"
                                .formatted(from)),
                Schema.derived(),
                ChangelogMode.all());
    }

    long countKeys(Path warehouse) throws Exception {
        StreamExecutionEnvironment env = Cluster.environment();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        StreamTableEnvironment tables =
                StreamTableEnvironment.create(env, EnvironmentSettings.inBatchMode());
        tables.executeSql(
                "CREATE CATALOG lake WITH ('type' = '%s', 'warehouse' = '%s')"
                        .formatted(catalog, warehouse));
        tables.useCatalog("lake");
        ChangeCounter.reset();
        tables.toDataStream(tables.sqlQuery("SELECT id FROM t"))
                .filter(ChangeCounter::count)
                .sinkTo(new DiscardingSink<>());
        Cluster.plan(env).call();
        return ChangeCounter.counted();
    }
}
