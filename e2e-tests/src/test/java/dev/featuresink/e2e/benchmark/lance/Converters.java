package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Table;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.arrow.write.BatchBuilder;
import dev.featuresink.lance.sink.RollingFileWriter;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The copy of a row into Arrow's buffers, by JMH. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class Converters {
    /** Few enough to stay in the CPU's cache, as a row that was just made does. */
    private static final int ROWS = 64;

    @Param public Workload workload;

    @Param public Form form;

    private final RowData[] rows = new RowData[ROWS];
    private BufferAllocator allocator;
    private BatchBuilder batch;

    /** How a row reaches the sink. */
    public enum Form {
        OBJECTS,
        BINARY
    }

    static void run(Settings settings) throws IOException, RunnerException {
        TimeValue iteration = TimeValue.milliseconds(settings.scaled(200));
        Options options =
                new OptionsBuilder()
                        .include(Converters.class.getName())
                        .forks(1)
                        .warmupIterations(5)
                        .warmupTime(iteration)
                        .measurementIterations(settings.runs())
                        .measurementTime(iteration)
                        .addProfiler(GCProfiler.class)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build();
        Table table = new Table("workload", "rows as", "ns a row", "heap bytes a row");
        for (RunResult result : new Runner(options).run()) {
            table.row(
                    Workload.valueOf(result.getParams().getParam("workload")).label(),
                    result.getParams().getParam("form").toLowerCase(java.util.Locale.ROOT),
                    Table.format("%,.0f", result.getPrimaryResult().getScore()),
                    Table.format(
                            "%,.0f",
                            result.getSecondaryResults().get("gc.alloc.rate.norm").getScore()));
        }
        settings.report("converters.md", table.toString());
    }

    @Setup
    public void open() throws IOException {
        LongFunction<RowData> generator = workload.generator(0);
        RowDataSerializer serializer = new RowDataSerializer(workload.rowType());
        for (int i = 0; i < ROWS; i++) {
            RowData row = generator.apply(i);
            rows[i] = form == Form.BINARY ? serializer.toBinaryRow(row).copy() : row;
        }
        allocator = new RootAllocator();
        batch = new BatchBuilder(workload.rowType(), Layouts.of(workload), "table", allocator);
    }

    @Benchmark
    @OperationsPerInvocation(ROWS)
    public void append() {
        for (RowData row : rows) {
            batch.append(row, Long.MAX_VALUE);
            if (batch.bytes() >= RollingFileWriter.MAX_BATCH_BYTES) {
                batch.clear(Long.MAX_VALUE);
            }
        }
    }

    @TearDown
    public void close() {
        batch.close();
        allocator.close();
    }
}
