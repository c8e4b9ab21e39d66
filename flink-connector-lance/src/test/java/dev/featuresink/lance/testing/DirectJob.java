package dev.featuresink.lance.testing;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.Chain;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.RowKind;

/** One run of the real writers, chain and committer, called directly and without Flink. */
public final class DirectJob implements AutoCloseable {
    public static final WriteLimits LIMITS = new WriteLimits(1 << 20, 1L << 30, 256 << 20);

    private final String run = Tokens.random();
    private final String token = Tokens.random();
    private final FormatWriter writer;
    private final CommitTarget target;
    private final CommitPolicy policy;
    private final Chain chain;
    private long checkpoint;
    private long files;

    public DirectJob(SinkFormat format, WriteMode mode) throws IOException {
        policy = new CommitPolicy(mode, OnRewind.FAIL, 0);
        writer = format.openWriter(() -> new FileOrigin(run, checkpoint, token).stem(files++));
        target = format.openTarget(format.openStore());
        chain =
                new Chain(
                        mode, "job-" + run, null, 0, target::listFiles, format::commitsWithoutRows);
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
        writer.write(row);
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
        chain.add(
                new WriterReport(
                        run,
                        token,
                        new FileGroup(writer.layout(), writer.finishFiles()),
                        writer.heldUntil()));
        checkpoint++;
        return this;
    }

    public Committable barrier() throws IOException {
        abortCheckpoint();
        return chain.seal(checkpoint, false).orElseThrow();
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
            writer.close();
        }
    }
}
