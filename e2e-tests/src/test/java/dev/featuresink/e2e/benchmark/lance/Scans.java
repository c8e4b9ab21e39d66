package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.IcebergTrial;
import dev.featuresink.e2e.benchmark.JobTrial;
import dev.featuresink.e2e.benchmark.Result;
import dev.featuresink.e2e.benchmark.Runner;
import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.LanceSource;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.util.Collector;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.source.IcebergSource;
import org.lance.Dataset;
import org.lance.ipc.LanceScanner;

/** A scan of vectors by the Lance source, by Iceberg's source and by Lance's scanner alone. */
final class Scans {
    private static final Workload WORKLOAD = Workload.VECTORS_768;
    private static final String ROWS = "rows";

    private Scans() {}

    /** Takes each row's vector as a float array, as a model would. */
    private static final class Consume extends RichFlatMapFunction<RowData, Float> {
        private static final long serialVersionUID = 1L;
        private final LongCounter rows = new LongCounter();

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator(ROWS, rows);
        }

        @Override
        public void flatMap(RowData row, Collector<Float> out) {
            float[] vector = row.getArray(4).toFloatArray();
            rows.add(vector[vector.length - 1] < 1 ? 1L : 0L);
        }
    }

    private record SourceTrial(boolean iceberg, String table) implements JobTrial {
        @Override
        public void define(StreamExecutionEnvironment env, long rows, Path unused) {
            Source<RowData, ?, ?> source =
                    iceberg
                            ? IcebergSource.forRowData()
                                    .tableLoader(
                                            TableLoader.fromHadoopTable(
                                                    table, IcebergTrial.hadoop()))
                                    .exposeLocality(false)
                                    .build()
                            : LanceSource.builder().setPath(table).build();
            env.fromSource(
                            source,
                            WatermarkStrategy.noWatermarks(),
                            "scan",
                            InternalTypeInfo.of(WORKLOAD.rowType()))
                    .flatMap(new Consume())
                    .sinkTo(new DiscardingSink<>());
        }

        @Override
        public long countRows(JobExecutionResult job, Path directory) {
            return job.<Long>getAccumulatorResult(ROWS);
        }
    }

    /**
     * Lance's scanner with its defaults, which uses all cores. It touches no value, or does what
     * the jobs do.
     */
    private record ScannerTrial(String table, boolean consumes) implements Trial {
        private static long consume(VectorSchemaRoot batch) {
            FixedSizeListVector vectors = (FixedSizeListVector) batch.getVector(4);
            FloatBuffer values =
                    vectors.getDataVector()
                            .getDataBuffer()
                            .nioBuffer(0, batch.getRowCount() * vectors.getListSize() * Float.BYTES)
                            .order(ByteOrder.LITTLE_ENDIAN)
                            .asFloatBuffer();
            long rows = 0;
            while (values.hasRemaining()) {
                float[] vector = new float[vectors.getListSize()];
                values.get(vector);
                rows += vector[vector.length - 1] < 1 ? 1 : 0;
            }
            return rows;
        }

        @Override
        public Prepared prepare(long rows, Path unused) {
            return () -> {
                AtomicLong count = new AtomicLong();
                try (Dataset dataset = Dataset.open().uri(table).build();
                        LanceScanner scanner = dataset.newScan();
                        ArrowReader batches = scanner.scanBatches()) {
                    while (batches.loadNextBatch()) {
                        VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                        count.addAndGet(consumes ? consume(batch) : batch.getRowCount());
                    }
                }
                return count::get;
            };
        }
    }

    /** Writes a table where it is told to, so that it outlasts the run. */
    private record Keep(JobTrial writer, String table) implements Trial {
        @Override
        public Prepared prepare(long rows, Path unused) throws Exception {
            return writer.prepare(rows, Path.of(table));
        }
    }

    static void run(Settings settings) throws IOException {
        Path tables = Files.createTempDirectory(settings.directory(), "scans");
        long rows = settings.scaled(WORKLOAD.rows() / 2);
        try (Runner runner = new Runner(settings)) {
            Map<String, Map<String, Result>> results = new LinkedHashMap<>();
            // A table of two rows takes as long as the start of a job.
            for (long size : List.of(2L, rows)) {
                String lance = tables.resolve("lance" + size).toString();
                String iceberg = tables.resolve("iceberg" + size).toString();
                runner.run("writer", new Keep(new SinkTrial(WORKLOAD, false), lance), size);
                runner.run("writer", new Keep(new IcebergTrial(WORKLOAD, Map.of()), iceberg), size);
                Map<String, Trial> contenders = new LinkedHashMap<>();
                contenders.put("Lance source", new SourceTrial(false, lance));
                contenders.put("Iceberg's source", new SourceTrial(true, iceberg));
                contenders.put("Lance's scanner", new ScannerTrial(lance, false));
                contenders.put("Lance's scanner, into float arrays", new ScannerTrial(lance, true));
                results.put(
                        size == rows ? "whole" : "start",
                        runner.compare(WORKLOAD.label(), size, size, contenders));
            }
            Table table =
                    new Table(
                            "reader",
                            "wall s",
                            "start-up s",
                            "net s",
                            "net ÷ ours",
                            "CPU s",
                            "peak MB");
            ToDoubleFunction<String> net =
                    name ->
                            results.get("whole").get(name).wallSeconds().median()
                                    - results.get("start").get(name).wallSeconds().median();
            results.get("whole")
                    .forEach(
                            (name, result) ->
                                    table.row(
                                            name,
                                            result.wallSeconds().format("%.2f"),
                                            Table.format(
                                                    "%.2f",
                                                    results.get("start")
                                                            .get(name)
                                                            .wallSeconds()
                                                            .median()),
                                            Table.format("%.2f", net.applyAsDouble(name)),
                                            Table.format(
                                                    "%.2f",
                                                    net.applyAsDouble(name)
                                                            / net.applyAsDouble("Lance source")),
                                            result.cpuSeconds().format("%.1f"),
                                            result.peakMegabytes().format("%,.0f")));
            settings.report("scans.md", table.toString());
        } finally {
            FileUtils.deleteDirectory(tables.toFile());
        }
    }
}
