package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Generate;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.types.Row;

/** A table named {@code t} with the key {@code id}, in each format and setting that is compared. */
enum KeyedFormat {
    LANCE("Lance", "lance", "'maintenance.compaction.enabled' = 'true'"),
    // At the default interval of a minute, a short job ends before its first compaction.
    LANCE_COMPACTING(
            "Lance, compacting every 2 s",
            "lance",
            "'maintenance.compaction.enabled' = 'true', 'maintenance.interval' = '2 s'"),
    PAIMON_LOOKUP(
            "Paimon, changelog-producer = lookup",
            "paimon",
            "'bucket' = '2', 'changelog-producer' = 'lookup'"),
    PAIMON("Paimon", "paimon", "'bucket' = '2'"),
    PAIMON_DELETION_VECTORS(
            "Paimon, with deletion vectors",
            "paimon",
            "'bucket' = '2', 'deletion-vectors.enabled' = 'true'");

    private final String label;
    private final String catalog;
    private final String options;

    KeyedFormat(String label, String catalog, String options) {
        this.label = label;
        this.catalog = catalog;
        this.options = options;
    }

    boolean isLance() {
        return catalog.equals("lance");
    }

    String label() {
        return label;
    }

    /** A session in which the table exists, with scalar rows. */
    StreamTableEnvironment open(StreamExecutionEnvironment env, Path warehouse) {
        return open(env, warehouse, Workload.SCALARS.columns(), 0, List.of());
    }

    /** The same with other columns, among them a vector unless the dimension is 0. */
    StreamTableEnvironment open(
            StreamExecutionEnvironment env,
            Path warehouse,
            String columns,
            int dimension,
            List<String> moreOptions) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.getConfig()
                .set("table.exec.sink.upsert-materialize", "NONE")
                .set("table.exec.sink.require-on-conflict", "false");
        use(tables, warehouse);
        List<String> all = new ArrayList<>(moreOptions);
        all.add(options);
        if (isLance() && dimension > 0) {
            all.add("'fields.%s.dimension' = '%d'".formatted(Workload.VECTOR_COLUMN, dimension));
        }
        tables.executeSql(
                "CREATE TABLE IF NOT EXISTS t (%s, PRIMARY KEY (id) NOT ENFORCED) WITH (%s)"
                        .formatted(columns, String.join(", ", all)));
        return tables;
    }

    private void use(StreamTableEnvironment tables, Path warehouse) {
        tables.executeSql(
                "CREATE CATALOG lake WITH ('type' = '%s', 'warehouse' = '%s')"
                        .formatted(catalog, warehouse));
        tables.useCatalog("lake");
    }

    /** Rows whose ids go through all keys again and again, in a scattered order. */
    static DataStream<RowData> changes(
            StreamExecutionEnvironment env, Workload workload, long rows, long keys) {
        return Generate.stream(env, workload, rows)
                .map(
                        row -> {
                            // A large prime scatters the keys, and still reaches each of them.
                            ((GenericRowData) row).setField(0, row.getLong(0) * 1_000_003 % keys);
                            return row;
                        },
                        InternalTypeInfo.of(workload.rowType()));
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
        return read(warehouse, "id").run().countRows();
    }

    /**
     * A batch job that reads these columns of every row, and copies each row once, as a shuffle
     * would.
     */
    Trial.Prepared read(Path warehouse, String columns) throws Exception {
        StreamExecutionEnvironment env = Cluster.environment();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        env.getCheckpointConfig().disableCheckpointing();
        StreamTableEnvironment tables =
                StreamTableEnvironment.create(env, EnvironmentSettings.inBatchMode());
        use(tables, warehouse);
        org.apache.flink.table.api.Table query = tables.sqlQuery("SELECT " + columns + " FROM t");
        DataType type = query.getResolvedSchema().toPhysicalRowDataType();
        RowDataSerializer binary = new RowDataSerializer((RowType) type.getLogicalType());
        tables.<RowData>toDataStream(query, DataTypeUtils.toInternalDataType(type))
                .filter(row -> ChangeCounter.count(binary.toBinaryRow(row)))
                .sinkTo(new DiscardingSink<>());
        Callable<JobExecutionResult> job = Cluster.plan(env);
        ChangeCounter.reset();
        return () -> {
            job.call();
            return ChangeCounter::counted;
        };
    }
}
