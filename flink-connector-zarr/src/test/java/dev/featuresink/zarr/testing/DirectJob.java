package dev.featuresink.zarr.testing;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.protocol.Chain;
import dev.featuresink.common.protocol.CommitDriver;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.TableStats;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.rows.InputType;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.zarr.Formats;
import dev.featuresink.zarr.sink.ZarrFormat;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** A sink's real writers, chain and committer, called one step at a time without Flink. */
public final class DirectJob implements AutoCloseable {
    private final ZarrFormat format;
    private final RowConverter<Row> converter;
    private final WriteMode mode;
    private final String run = Tokens.random();
    private final Map<String, FormatWriter> writers = new LinkedHashMap<>();
    private final CommitTarget target;
    private final Chain chain;
    private long checkpoint;
    private int rows;

    public DirectJob(Place place, String columns) throws IOException {
        this(place, columns, 2, null);
    }

    /** A new run, from another's state if there is one. */
    public DirectJob(Place place, String columns, int parallelism, @Nullable DirectJob from)
            throws IOException {
        format = Formats.of(columns, place.options());
        format.check();
        converter = new InputType<>(Row.class).converterTo(Formats.schema(columns));
        mode =
                WriteMode.valueOf(
                        place.options()
                                .getOrDefault("write.mode", "append")
                                .toUpperCase(Locale.ROOT));
        target = format.openTarget(format.openStore());
        checkpoint = from == null ? 0 : from.checkpoint;
        chain =
                new Chain(
                        mode,
                        run,
                        from == null ? null : from.chain.state().orElseThrow(),
                        checkpoint,
                        target::listFiles,
                        time -> false);
        for (int i = 0; i < parallelism; i++) {
            String token = Tokens.random();
            AtomicLong files = new AtomicLong();
            writers.put(
                    token,
                    format.openWriter(
                            () ->
                                    new FileOrigin(run, checkpoint, token)
                                            .stem(files.getAndIncrement())));
        }
    }

    /** Gives a row to each writer in turn. */
    public DirectJob write(Object... fields) throws IOException {
        writeRow(converter.toRowData(Row.of(fields)));
        return this;
    }

    public void writeRow(RowData row) throws IOException {
        List.copyOf(writers.values()).get(rows++ % writers.size()).write(row);
    }

    public DirectJob watermark(long time) {
        writers.values().forEach(writer -> writer.advance(time));
        chain.advance(time);
        return this;
    }

    public Optional<Committable> barrier(boolean endOfInput) throws IOException {
        for (Map.Entry<String, FormatWriter> each : writers.entrySet()) {
            FormatWriter writer = each.getValue();
            chain.add(
                    new WriterReport(
                            run,
                            each.getKey(),
                            new FileGroup(writer.layout(), writer.finishFiles()),
                            writer.heldUntil()));
        }
        return chain.seal(++checkpoint, endOfInput);
    }

    public Committable barrier() throws IOException {
        return barrier(false).orElseThrow();
    }

    public TableStats checkpoint() throws Exception {
        return commit(barrier());
    }

    public TableStats finish() throws Exception {
        return commit(barrier(true).orElseThrow());
    }

    public TableStats commit(Committable committable) throws Exception {
        return commit(committable, target);
    }

    /** Commits as another process would, with a hook before each of its calls to the storage. */
    public void commit(Committable committable, Hooks.Hook before) throws Exception {
        try (CommitTarget hooked =
                format.openTarget(Hooks.around(format.openStore(), before, call -> {}))) {
            commit(committable, hooked);
        }
    }

    private TableStats commit(Committable committable, CommitTarget through) throws Exception {
        return new CommitDriver(through, new CommitPolicy(mode, OnRewind.FAIL, 0))
                .commit(committable)
                .table();
    }

    @Override
    public void close() throws IOException {
        for (FormatWriter writer : writers.values()) {
            writer.close();
        }
        target.close();
    }
}
