package dev.featuresink.common.sink;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.NullNode;
import dev.featuresink.common.BadRowException;
import dev.featuresink.common.OnBadRow;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.FileOrigin;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.rows.RowConverter;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.metrics.scope.ScopeFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The first phase: streams rows into files, and reports them at each barrier. It keeps no state,
 * and is a stateful writer only to learn the checkpoint ids that go into its files' names.
 */
final class ReportingWriter<T>
        implements CommittingSinkWriter<T, WriterReport>, StatefulSinkWriter<T, WriterReport> {
    private static final Logger LOG = LoggerFactory.getLogger(ReportingWriter.class);

    private final RowConverter<T> converter;
    private final String table;
    private final boolean takesChanges;
    private final SinkWriterMetricGroup metrics;
    private final Counter rowsSent;
    private final FileNames names;
    private final FormatWriter files;
    private final List<String> keyColumns;

    /** Null if a bad row stops the job. */
    private final @Nullable BadRowWriter badRows;

    private volatile long flushMillis;

    /** Opens the format's writer, which may read the table and prepare its storage. */
    static <T> ReportingWriter<T> open(
            SinkFormat format,
            RowConverter<T> converter,
            CommitPolicy policy,
            String nonce,
            WriterInitContext context)
            throws IOException {
        SinkWriterMetricGroup metrics = context.metricGroup();
        String operatorId =
                requireNonNull(metrics.getAllVariables().get(ScopeFormat.SCOPE_OPERATOR_ID));
        FileNames names =
                new FileNames(
                        Tokens.derivedFrom(
                                nonce, context.getJobInfo().getJobId().toString(), operatorId),
                        context.getRestoredCheckpointId().orElse(0));
        BadRowWriter badRows =
                policy.onBadRow() == OnBadRow.SKIP
                        ? new BadRowWriter(
                                format,
                                policy.badRowsPath(),
                                context.getTaskInfo().getIndexOfThisSubtask(),
                                names::origin)
                        : null;
        try {
            return new ReportingWriter<>(
                    format, converter, metrics, names, badRows, format.openWriter(names::nextStem));
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    private ReportingWriter(
            SinkFormat format,
            RowConverter<T> converter,
            SinkWriterMetricGroup metrics,
            FileNames names,
            @Nullable BadRowWriter badRows,
            FormatWriter files) {
        this.converter = converter;
        this.table = format.path();
        this.takesChanges = format.takesChanges();
        this.metrics = metrics;
        this.rowsSent = metrics.getNumRecordsSendCounter();
        this.names = names;
        this.files = files;
        this.keyColumns = format.keyColumns();
        this.badRows = badRows;
        metrics.setCurrentSendTimeGauge(() -> flushMillis);
    }

    /** Names the files of one writer instance, as {@link FileOrigin} describes. */
    private static final class FileNames {
        private final String run;
        private final String writer = Tokens.random();
        private long lastCheckpoint;
        private long filesOpened;

        FileNames(String run, long lastCheckpoint) {
            this.run = run;
            this.lastCheckpoint = lastCheckpoint;
        }

        FileOrigin origin() {
            return new FileOrigin(run, lastCheckpoint, writer);
        }

        String nextStem() {
            return origin().stem(filesOpened++);
        }
    }

    @Override
    public void write(T element, Context context) throws IOException {
        try {
            files.write(toRow(element));
        } catch (BadRowException e) {
            metrics.getNumRecordsSendErrorsCounter().inc();
            skipOrStop(element, e);
            return;
        } catch (UnrecoverableException e) {
            metrics.getNumRecordsSendErrorsCounter().inc();
            throw new SuppressRestartsException(e);
        }
        rowsSent.inc();
    }

    private void skipOrStop(@Nullable T element, BadRowException refusal) throws IOException {
        JsonNode row = element == null ? NullNode.getInstance() : converter.toJson(element);
        String reason = String.valueOf(refusal.getMessage());
        if (badRows != null) {
            badRows.add(kindOf(element), row, reason);
            return;
        }
        String key =
                keyColumns.stream()
                        .filter(row::has)
                        .map(column -> column + " = " + row.get(column))
                        .collect(Collectors.joining(", "));
        BadRowException stop =
                new BadRowException(
                        reason
                                + (key.isEmpty() ? "" : " The row's key is " + key + ".")
                                + " To skip such rows and keep them in a file, set"
                                + " 'sink.on-bad-row' to 'skip'. The job can then resume from its"
                                + " last checkpoint.");
        stop.setStackTrace(refusal.getStackTrace());
        stop.initCause(refusal.getCause());
        throw new SuppressRestartsException(stop);
    }

    private static RowKind kindOf(@Nullable Object element) {
        if (element instanceof RowData row) {
            return row.getRowKind();
        }
        return element instanceof Row row ? row.getKind() : RowKind.INSERT;
    }

    private RowData toRow(@Nullable T element) {
        if (element == null) {
            throw new BadRowException(
                    "A null was sent to %s in place of a row. Filter it out before the sink."
                            .formatted(table));
        }
        RowData row = converter.toRowData(element);
        if (!takesChanges && row.getRowKind() != RowKind.INSERT) {
            throw new UnrecoverableException(
                    "The sink for %s only inserts, but a row has the kind %s. Send it an insert-only stream."
                            .formatted(table, row.getRowKind()));
        }
        return row;
    }

    @Override
    public void writeWatermark(Watermark watermark) {
        files.advance(watermark.getTimestamp());
    }

    /** Flink calls {@link #prepareCommit} next, which does the work. */
    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public Collection<WriterReport> prepareCommit() throws IOException {
        long start = System.nanoTime();
        List<PendingFile> finished;
        try {
            finished = files.finishFiles();
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
        flushMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        metrics.getNumBytesSendCounter().inc(finished.stream().mapToLong(PendingFile::bytes).sum());
        return List.of(
                new WriterReport(
                        names.run,
                        names.writer,
                        new FileGroup(files.layout(), finished),
                        files.heldUntil(),
                        badRows == null ? List.of() : badRows.finishFiles()));
    }

    @Override
    public List<WriterReport> snapshotState(long checkpointId) {
        names.lastCheckpoint = checkpointId;
        return List.of();
    }

    /**
     * Flink shuts the whole TaskManager down if this throws after a failure. All that can fail here
     * is deleting files that no checkpoint holds, which the next recovery does too.
     */
    @Override
    public void close() {
        try (badRows) {
            files.close();
        } catch (IOException e) {
            LOG.warn("Unreported files of {} are left for recovery to delete.", table, e);
        }
    }
}
