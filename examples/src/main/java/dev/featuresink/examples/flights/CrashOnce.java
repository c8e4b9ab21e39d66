package dev.featuresink.examples.flights;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Crashes the job between the sink's two phases, halfway through the flights.
 *
 * <p>It runs beside the sink and sees the same rows and barriers. It holds one checkpoint back
 * until the sink's writers have closed that checkpoint's files, and then fails it, so those files
 * are never committed.
 */
final class CrashOnce extends ProcessFunction<FlightFeatures, Void>
        implements CheckpointedFunction {
    private static final long serialVersionUID = 1L;

    private final TableDirectory table;
    private final Set<String> earlierFiles;
    private final long flights;
    private long rowsSeen;

    CrashOnce(TableDirectory table, long flights) throws IOException {
        this.table = table;
        this.earlierFiles = table.sinkFiles();
        this.flights = flights;
    }

    @Override
    public void processElement(FlightFeatures flight, Context context, Collector<Void> out) {
        rowsSeen++;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext checkpoint) throws Exception {
        if (getRuntimeContext().getTaskInfo().getAttemptNumber() > 0 || rowsSeen * 2 < flights) {
            return;
        }
        while (table.rowsInFiles(filesOfThisJob()) < rowsSeen) {
            Thread.sleep(20);
        }
        System.out.printf(
                "%nCRASH: the files of checkpoint %d are written, but not committed.%n%n",
                checkpoint.getCheckpointId());
        throw new IllegalStateException("The example crashes itself on purpose.");
    }

    private List<String> filesOfThisJob() throws IOException {
        return table.sinkFiles().stream().filter(name -> !earlierFiles.contains(name)).toList();
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {}
}
