package dev.featuresink.e2e;

import dev.featuresink.lance.LanceSink;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSource;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.test.util.MiniClusterWithClientResource;

/**
 * Streaming jobs that copy the table {@code input} to the table {@code output}. A release has left
 * a savepoint of each job in the test resources.
 *
 * <p>This class uses only SQL and the public API, so that it also runs on a release's jars. To add
 * the fixtures of a new release, run {@link #main} on that release with a new directory. Never
 * replace a fixture, and never change a job's topology.
 */
public enum StoredJob {
    SQL_LANCE_APPEND("lance", "lance"),
    SQL_LANCE_UPSERT("lance", "lance"),
    SQL_LANCE_WATERMARK("lance", "lance"),
    SQL_ZARR("zarr", "zarr"),
    SQL_ZARR_WATERMARK("zarr", "zarr"),
    STREAM_LANCE_TO_ZARR("lance", "zarr"),
    STREAM_ZARR_TO_LANCE("zarr", "lance");

    /** The rows of one Lance fragment or Zarr chunk of the input. */
    static final int PART_ROWS = 600;

    /** A fixture's input has the ids from 0 up to this, each with three times the id as value. */
    static final int STORED_ROWS = 3 * PART_ROWS;

    /** The ids that the running job has read. */
    static final Queue<Long> READ = new ConcurrentLinkedQueue<>();

    private static final Duration DISCOVERY = Duration.ofMillis(100);
    private static final RowType SCHEMA =
            RowType.of(
                    new LogicalType[] {new BigIntType(false), new BigIntType(false)},
                    new String[] {"id", "val"});

    /** While a fixture is written, reading is slow, so that the savepoint falls inside a split. */
    private static volatile boolean slow;

    private final String inputFormat;
    private final String outputFormat;

    StoredJob(String inputFormat, String outputFormat) {
        this.inputFormat = inputFormat;
        this.outputFormat = outputFormat;
    }

    /** Returns its argument, and notes it in {@link #READ}. */
    public static final class Note extends ScalarFunction {
        private static final long serialVersionUID = 1L;

        public long eval(long id) throws InterruptedException {
            if (slow) {
                Thread.sleep(5);
            }
            READ.add(id);
            return id;
        }
    }

    boolean hasWatermark() {
        return name().endsWith("WATERMARK");
    }

    String directoryName() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** A session with the tables {@code input} and {@code output} in a directory. */
    TableEnvironment tables(Path directory, Configuration config) {
        TableEnvironment tables =
                TableEnvironment.create(
                        EnvironmentSettings.newInstance().withConfiguration(config).build());
        String create =
                "CREATE TABLE `%s` (id BIGINT NOT NULL, val BIGINT NOT NULL%s) WITH ('connector' ="
                        + " '%s', 'path' = '%s'%s)";
        boolean keyed = this == SQL_LANCE_UPSERT;
        tables.executeSql(
                create.formatted(
                        "input",
                        hasWatermark()
                                ? ", t AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR t AS t"
                                : "",
                        inputFormat,
                        directory.resolve("input"),
                        inputFormat.equals("zarr") ? ", 'chunk.row' = '" + PART_ROWS + "'" : ""));
        tables.executeSql(
                create.formatted(
                        "output",
                        keyed ? ", PRIMARY KEY (id) NOT ENFORCED" : "",
                        outputFormat,
                        directory.resolve("output"),
                        outputFormat.equals("zarr") ? ", 'chunk.row' = '100'" : ""));
        return tables;
    }

    static Configuration oneTask() {
        Configuration config = new Configuration();
        config.setString("parallelism.default", "1");
        return config;
    }

    /** Adds the ids from {@code first} up to {@code end} to a table, in one commit. */
    void insert(Path directory, String table, int first, int end, String value) throws Exception {
        TableEnvironment tables = tables(directory, oneTask());
        tables.executeSql(
                """
                CREATE TABLE ids (id BIGINT NOT NULL) WITH ('connector' = 'datagen',
                  'fields.id.kind' = 'sequence', 'fields.id.start' = '%d', 'fields.id.end' = '%d')
                """
                        .formatted(first, end - 1));
        String onConflict = table.equals("output") ? " ON CONFLICT DO DEDUPLICATE" : "";
        tables.executeSql(
                        "INSERT INTO `%s` SELECT id, %s FROM ids%s"
                                .formatted(table, value, onConflict))
                .await();
    }

    /**
     * Starts the job. It takes checkpoints only when it is told to.
     *
     * @param upgrade more options of a SQL job's input, each after a comma
     */
    JobID start(Path directory, Configuration config, String upgrade) throws Exception {
        READ.clear();
        config.setString("parallelism.default", "2");
        config.setString("execution.checkpointing.interval", "1000 d");
        config.setString("restart-strategy.type", "none");
        return name().startsWith("SQL")
                ? startSql(directory, config, upgrade)
                : startDataStream(directory, config);
    }

    private JobID startSql(Path directory, Configuration config, String upgrade) {
        TableEnvironment tables = tables(directory, config);
        tables.createTemporarySystemFunction("note", Note.class);
        String insert =
                this == SQL_LANCE_UPSERT
                        ? """
                        INSERT INTO `output` /*+ OPTIONS('maintenance.compaction.enabled' = 'true',
                          'maintenance.expire.retain-last' = '10', 'maintenance.interval' = '200 ms') */
                        %s ON CONFLICT DO DEDUPLICATE
                        """
                        : "INSERT INTO `output` %s";
        String select =
                "SELECT note(id), val FROM `input` /*+ OPTIONS('continuous.discovery-interval' ="
                        + " '100 ms'"
                        + upgrade
                        + ") */"
                        // Flink may drop a watermark that nothing uses.
                        + (hasWatermark()
                                ? " WHERE CURRENT_WATERMARK(t) IS NULL OR CURRENT_WATERMARK(t) <> t"
                                : "");
        return tables.executeSql(insert.formatted(select)).getJobClient().orElseThrow().getJobID();
    }

    private JobID startDataStream(Path directory, Configuration config) throws Exception {
        String input = directory.resolve("input").toString();
        String output = directory.resolve("output").toString();
        Source<RowData, ?, ?> source =
                inputFormat.equals("lance")
                        ? LanceSource.builder()
                                .setPath(input)
                                .setSchema(SCHEMA)
                                .setDiscoveryInterval(DISCOVERY)
                                .build()
                        : ZarrSource.builder()
                                .setPath(input)
                                .setSchema(SCHEMA)
                                .setDiscoveryInterval(DISCOVERY)
                                .build();
        Sink<RowData> sink =
                outputFormat.equals("lance")
                        ? LanceSink.builder().setPath(output).setSchema(SCHEMA).build()
                        : ZarrSink.builder()
                                .setPath(output)
                                .setSchema(SCHEMA)
                                .setOption("chunk.row", "100")
                                .build();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(config);
        Note note = new Note();
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "input")
                .uid("input")
                .filter(row -> note.eval(row.getLong(0)) >= 0)
                .sinkTo(sink)
                .uid("output");
        return env.executeAsync().getJobID();
    }

    /** Waits for a condition, and fails as soon as the job does. */
    static void await(MiniCluster cluster, JobID job, Callable<Boolean> condition)
            throws Exception {
        long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();
        while (!condition.call()) {
            if (cluster.getJobStatus(job).get().isTerminalState()) {
                cluster.requestJobResult(job)
                        .get()
                        .toJobExecutionResult(StoredJob.class.getClassLoader());
            }
            if (System.nanoTime() > deadline) {
                throw new TimeoutException("The job has read " + READ.size() + " rows.");
            }
            Thread.sleep(10);
        }
    }

    /** Leaves rows of each kind: committed, pending in the savepoint, and not read yet. */
    private void writeFixture(MiniCluster cluster, Path directory) throws Exception {
        for (int first = 0; first < STORED_ROWS; first += PART_ROWS) {
            insert(directory, "input", first, first + PART_ROWS, "3 * id");
        }
        if (this == SQL_LANCE_UPSERT) {
            insert(directory, "output", 0, STORED_ROWS, "-id - 1");
        }
        slow = true;
        JobID job = start(directory, new Configuration(), "");
        await(cluster, job, () -> READ.size() > 100);
        cluster.triggerCheckpoint(job).get();
        int atCheckpoint = READ.size();
        await(cluster, job, () -> READ.size() > atCheckpoint + 200);
        String savepoint =
                cluster.triggerSavepoint(
                                job, directory.toString(), false, SavepointFormatType.CANONICAL)
                        .get();
        cluster.cancelJob(job).get();
        cluster.requestJobResult(job).get();
        Files.move(Path.of(URI.create(savepoint)), directory.resolve("savepoint"));
    }

    /** Writes the fixtures that are missing in the directory that the argument names. */
    public static void main(String[] args) throws Exception {
        MiniClusterWithClientResource cluster =
                new MiniClusterWithClientResource(
                        new MiniClusterResourceConfiguration.Builder()
                                .setNumberSlotsPerTaskManager(4)
                                .build());
        cluster.before();
        try {
            for (StoredJob job : values()) {
                Path directory = Path.of(args[0], job.directoryName());
                if (!Files.exists(directory)) {
                    job.writeFixture(cluster.getMiniCluster(), directory);
                }
            }
        } finally {
            cluster.after();
        }
    }
}
