package dev.featuresink.common.faults;

import static org.assertj.core.api.Assertions.catchThrowable;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.checkpoint.CheckpointStatsCounts;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job on a MiniCluster. Unless a test says otherwise, it checkpoints only when told to. */
public final class ClusterJob implements AutoCloseable {
    private final MiniCluster cluster;
    private final Scene scene;
    private final Path directory;
    private final Configuration config = new Configuration();
    private final Map<Long, Shared<Feed.Gate>> gates = new TreeMap<>();
    private JobID id = new JobID();

    ClusterJob(MiniCluster cluster, Scene scene, Path directory) {
        this.cluster = cluster;
        this.scene = scene;
        this.directory = directory;
        config.set(
                CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                directory.resolve("checkpoints").toUri().toString());
        config.set(
                CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
        set("parallelism.default", "2").set("execution.checkpointing.interval", "100 d");
        // Without a pause, Flink takes a checkpoint of its own at each start.
        set("execution.checkpointing.min-pause", "100 d");
        set("restart-strategy.type", "fixed-delay");
        set("restart-strategy.fixed-delay.attempts", "1000")
                .set("restart-strategy.fixed-delay.delay", "10 ms");
    }

    public ClusterJob set(String option, String value) {
        config.setString(option, value);
        return this;
    }

    ClusterJob withoutCheckpoints() {
        config.removeConfig(CheckpointingOptions.CHECKPOINTING_INTERVAL);
        return this;
    }

    public ClusterJob from(String savepoint) {
        return set(StateRecoveryOptions.SAVEPOINT_PATH.key(), savepoint);
    }

    public ClusterJob withId(JobID jobId) {
        id = jobId;
        return this;
    }

    public JobID id() {
        return id;
    }

    /** Submits a job that feeds the ids from 0 on into a sink. */
    public ClusterJob start(Sink<Long> sink) throws Exception {
        return startPipeline(env -> attach(feed(env, 0), sink, "sink"));
    }

    public ClusterJob startPipeline(Consumer<StreamExecutionEnvironment> pipeline)
            throws Exception {
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        pipeline.accept(env);
        JobGraph graph = env.getStreamGraph().getJobGraph(getClass().getClassLoader(), id);
        cluster.submitJob(graph).get();
        return this;
    }

    @SuppressWarnings("deprecation")
    public DataStream<Long> feed(StreamExecutionEnvironment env, long first) {
        Shared<Feed.Gate> gate = new Shared<>(Feed.Gate.class, new Feed.Gate());
        gates.put(first, gate);
        return env.addSource(new Feed(gate, first)).uid("feed-" + first);
    }

    public void attach(DataStream<Long> ids, Sink<Long> sink, String uid) {
        ids.map(new Witness(scene.ledger())).uid("witness-" + uid).sinkTo(sink).uid(uid);
    }

    /** Lets each feed send its first {@code count} ids, without waiting for it. */
    public ClusterJob allow(long count) {
        gates.forEach((first, gate) -> gate.get().limit = first + count);
        return this;
    }

    /** Returns once each feed has sent its first {@code count} ids. */
    public ClusterJob send(long count) throws Exception {
        allow(count);
        await(
                () ->
                        gates.values().stream()
                                .map(Shared::get)
                                .allMatch(
                                        gate ->
                                                gate.next.size() == Feed.SPLITS
                                                        && gate.next.entrySet().stream()
                                                                .allMatch(
                                                                        split ->
                                                                                split.getValue()
                                                                                        >= Math.min(
                                                                                                gate.limit,
                                                                                                gate
                                                                                                        .ends
                                                                                                        .getOrDefault(
                                                                                                                split
                                                                                                                        .getKey(),
                                                                                                                Long
                                                                                                                        .MAX_VALUE)))));
        return this;
    }

    /** Makes one split of each feed end before the feed's id number {@code count}. */
    public void endSplit(long split, long count) {
        gates.forEach((first, gate) -> gate.get().ends.putIfAbsent(split, first + count));
    }

    /** Ends the feeds after {@code count} ids, without waiting for the job. */
    public ClusterJob endAt(long count) {
        allow(count);
        LongStream.range(0, Feed.SPLITS).forEach(split -> endSplit(split, count));
        return this;
    }

    public JobExecutionResult finishAt(long count) throws Exception {
        return endAt(count).result();
    }

    public JobExecutionResult result() throws Exception {
        return cluster.requestJobResult(id).get().toJobExecutionResult(getClass().getClassLoader());
    }

    public Throwable failure() {
        return catchThrowable(this::result);
    }

    /** Triggers one checkpoint, and returns its path if it completes. */
    public Optional<String> tryCheckpoint() throws Exception {
        awaitRunning();
        return cluster.triggerCheckpoint(id)
                .handle((path, failure) -> Optional.ofNullable(path))
                .get();
    }

    /** Triggers checkpoints until one completes, and returns its path. */
    public String checkpoint() throws Exception {
        Optional<String> path = Optional.empty();
        while (path.isEmpty()) {
            path = tryCheckpoint();
        }
        return path.get();
    }

    public String savepoint() throws Exception {
        awaitRunning();
        return cluster.triggerSavepoint(
                        id, directory.toUri().toString(), false, SavepointFormatType.CANONICAL)
                .get();
    }

    public String stop(boolean drain) throws Exception {
        awaitRunning();
        String path =
                cluster.stopWithSavepoint(
                                id,
                                directory.toUri().toString(),
                                drain,
                                SavepointFormatType.CANONICAL)
                        .get();
        result();
        return path;
    }

    public int restarts() throws Exception {
        return tasks().mapToInt(task -> task.getCurrentExecutionAttempt().getAttemptNumber())
                .max()
                .orElse(0);
    }

    public long finishedTasks() throws Exception {
        return tasks().filter(task -> task.getExecutionState() == ExecutionState.FINISHED).count();
    }

    public CheckpointStatsCounts checkpointCounts() throws Exception {
        return graph().getCheckpointStatsSnapshot().getCounts();
    }

    org.apache.flink.runtime.checkpoint.CompletedCheckpointStats latestCheckpoint()
            throws Exception {
        return graph().getCheckpointStatsSnapshot().getHistory().getLatestCompletedCheckpoint();
    }

    public void awaitRestarts(int count) throws Exception {
        await(() -> restarts() >= count);
    }

    private void awaitRunning() throws Exception {
        await(
                () ->
                        graph().getState() == JobStatus.RUNNING
                                && tasks().findAny().isPresent()
                                && tasks().map(AccessExecutionVertex::getExecutionState)
                                        .allMatch(
                                                state ->
                                                        state == ExecutionState.RUNNING
                                                                || state
                                                                        == ExecutionState
                                                                                .FINISHED));
    }

    /** Waits for a condition, and fails at once if the job ends first. */
    public void await(Callable<Boolean> condition) throws Exception {
        while (true) {
            boolean ended = hasEnded();
            if (condition.call()) {
                return;
            }
            if (ended) {
                throw new AssertionError("The job ended too soon", failure());
            }
            Thread.sleep(10);
        }
    }

    private boolean hasEnded() throws Exception {
        return cluster.getJobStatus(id).get().isGloballyTerminalState();
    }

    AccessExecutionGraph graph() throws Exception {
        return cluster.getExecutionGraph(id).get();
    }

    private Stream<? extends AccessExecutionVertex> tasks() throws Exception {
        return java.util.stream.StreamSupport.stream(
                graph().getAllExecutionVertices().spliterator(), false);
    }

    @Override
    public void close() throws Exception {
        if (cluster.isRunning()
                && cluster.listJobs().get().stream().anyMatch(job -> job.getJobId().equals(id))
                && !hasEnded()) {
            // The job may end by itself before the request arrives.
            cluster.cancelJob(id).exceptionally(alreadyEnded -> null).get();
            cluster.requestJobResult(id).get();
        }
    }
}
