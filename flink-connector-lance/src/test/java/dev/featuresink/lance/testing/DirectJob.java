package dev.featuresink.lance.testing;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.protocol.Chain;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.sink.Subtask;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.MergeOptions;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.KeyRouter;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.MergeRequest;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.upsert.KeySpace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.RowKind;

/** One run of the real writers, chain and committer, called directly and without Flink. */
public final class DirectJob implements AutoCloseable {
    public static final WriteLimits LIMITS = new WriteLimits(1 << 20, 1L << 30, 256 << 20);

    private final String run = Tokens.random();
    private final Map<String, FormatWriter> writers = new LinkedHashMap<>();
    private final List<FormatWriter> inOrder = new ArrayList<>();
    private final ToIntFunction<RowData> routing;
    private final CommitTarget target;
    private final CommitPolicy policy;
    private final Chain chain;
    private long checkpoint;
    private long files;

    public DirectJob(SinkFormat format, WriteMode mode) throws IOException {
        this(List.of(format), mode, row -> 0);
    }

    /** Has a writer of each format, and the first format's committer. */
    private DirectJob(
            List<? extends SinkFormat> subtasks, WriteMode mode, ToIntFunction<RowData> routing)
            throws IOException {
        this.routing = routing;
        policy = new CommitPolicy(mode, OnRewind.FAIL, 0);
        for (SinkFormat subtask : subtasks) {
            String token = Tokens.random();
            writers.put(
                    token,
                    subtask.openWriter(() -> new FileOrigin(run, checkpoint, token).stem(files++)));
        }
        inOrder.addAll(writers.values());
        SinkFormat format = subtasks.get(0);
        target = format.openTarget(format.openStore());
        chain =
                new Chain(
                        mode, "job-" + run, null, 0, target::listFiles, format::commitsWithoutRows);
    }

    /** Several writers, among which the keys are shared out as in a streaming job. */
    public static DirectJob routed(
            LanceFormat format, PrimaryKey key, int parallelism, KeySpace space)
            throws IOException {
        int groups = Subtask.alone().maxParallelism();
        KeyRouter<RowData> router = new KeyRouter<>(key, row -> row);
        return new DirectJob(
                IntStream.range(0, parallelism)
                        .mapToObj(
                                index ->
                                        format.in(
                                                new Subtask(
                                                        index,
                                                        parallelism,
                                                        groups,
                                                        true,
                                                        false,
                                                        space.directory()),
                                                space))
                        .toList(),
                WriteMode.APPEND,
                row ->
                        KeyGroupRangeAssignment.assignKeyToParallelOperator(
                                router.getKey(row), groups, parallelism));
    }

    /** The format of a job with a key and merge options, each given as "name=value". */
    public static LanceFormat merging(
            TableLocation table, PrimaryKey key, WriteLimits limits, String... options) {
        OptionValues values = new OptionValues(MergeOptions.ALL);
        Stream.of(options)
                .map(option -> option.split("="))
                .forEach(option -> values.set(option[0], option[1]));
        return new LanceFormat(
                        TableLoader.of(table),
                        new LayoutRequest(key.rowType(), Map.of(), null, true),
                        limits,
                        key)
                .withMerging(new MergeRequest(MergeOptions.rules(values, key.columns())));
    }

    public static TableLocation at(Path table) {
        return TableLocation.of(table.toString(), Map.of());
    }

    /** Appends, or upserts if there is a key. */
    public static DirectJob of(TableLocation table, String columns, String... key)
            throws IOException {
        return of(table, new LayoutRequest(AllTypes.rowType(columns), Map.of(), null), LIMITS, key);
    }

    public static DirectJob of(
            TableLocation table, LayoutRequest request, WriteLimits limits, String... key)
            throws IOException {
        return new DirectJob(
                new LanceFormat(
                        TableLoader.of(table),
                        request,
                        limits,
                        key.length == 0 ? null : new PrimaryKey(request.rowType(), List.of(key))),
                WriteMode.APPEND);
    }

    public DirectJob write(RowData row) throws IOException {
        inOrder.get(routing.applyAsInt(row)).write(row);
        return this;
    }

    public DirectJob put(Object... fields) throws IOException {
        return write(rowOf(RowKind.INSERT, fields));
    }

    public DirectJob delete(Object... fields) throws IOException {
        return write(rowOf(RowKind.DELETE, fields));
    }

    /** Writes rows that have one column, a BIGINT. */
    public DirectJob ids(long from, long to) throws IOException {
        for (long id = from; id < to; id++) {
            put(id);
        }
        return this;
    }

    private static RowData rowOf(RowKind kind, Object... fields) {
        return GenericRowData.ofKind(
                kind, Arrays.stream(fields).map(DirectJob::internal).toArray());
    }

    private static Object internal(Object value) {
        return value instanceof String text
                ? StringData.fromString(text)
                : value instanceof float[] vector ? new GenericArrayData(vector) : value;
    }

    public DirectJob advance(long watermark) {
        chain.advance(watermark);
        return this;
    }

    /** A barrier whose checkpoint is aborted before it reaches the aggregator. */
    public DirectJob abortCheckpoint() throws IOException {
        for (Map.Entry<String, FormatWriter> each : writers.entrySet()) {
            FormatWriter writer = each.getValue();
            List<PendingFile> finished = writer.finishFiles();
            chain.add(
                    new WriterReport(
                            run,
                            each.getKey(),
                            new FileGroup(writer.layout(), finished),
                            writer.heldUntil()));
        }
        checkpoint++;
        return this;
    }

    public Committable barrier() throws IOException {
        return barrierIfAny().orElseThrow();
    }

    /** Nothing if the checkpoint has nothing to commit. */
    public Optional<Committable> barrierIfAny() throws IOException {
        abortCheckpoint();
        return chain.seal(checkpoint, false);
    }

    /** Returns the table's version. */
    public long commit(Committable committable) throws IOException, InterruptedException {
        return new CommitDriver(target, policy).commit(committable).table().version();
    }

    public long commit() throws IOException, InterruptedException {
        return commit(barrier());
    }

    @Override
    public void close() throws IOException {
        try (target) {
            for (FormatWriter writer : writers.values()) {
                writer.close();
            }
        }
    }
}
