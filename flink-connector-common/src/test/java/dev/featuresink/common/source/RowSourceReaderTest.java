package dev.featuresink.common.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.metrics.groups.UnregisteredMetricGroups;
import org.apache.flink.streaming.api.operators.source.TimestampsAndWatermarks;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.io.PushingAsyncDataInput.DataOutput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.ProcessingTimeService;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.clock.SystemClock;
import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs the reader on a format whose rows are numbers, with Flink's own watermark logic. */
@Timeout(60)
class RowSourceReaderTest {
    private static final int BATCH_ROWS = 1000;

    private final List<String> events = new CopyOnWriteArrayList<>();
    private final Semaphore loadsBegun = new Semaphore(0);
    private final List<Long> rows = new ArrayList<>();
    private final List<Long> watermarks = new ArrayList<>();
    private final NumberReader splitReader = new NumberReader();
    private volatile ThrowingConsumer<Long, IOException> beforeLoad = firstRow -> {};
    private RowSourceReader<Numbers> reader;
    private TimestampsAndWatermarks<RowData> eventTime;
    private ReaderOutput<RowData> output;

    private record Numbers(String splitId, long from, long end) implements SourceSplit {
        Numbers resumeAt(long position) {
            return new Numbers(splitId, position, end);
        }
    }

    private final class NumberReader extends RowSplitReader<Numbers> {
        private long next;
        private long end;

        @Override
        protected Optional<RowBatch> openSplit(Numbers split) throws IOException {
            events.add("open " + split.splitId());
            next = split.from();
            end = split.end();
            return loadBatch();
        }

        @Override
        protected Optional<RowBatch> loadBatch() throws IOException {
            if (next == end) {
                return Optional.empty();
            }
            long first = next;
            loadsBegun.release();
            beforeLoad.accept(first);
            next = Math.min(end, first + BATCH_ROWS);
            return Optional.of(new NumberBatch(first, next));
        }

        @Override
        protected void release() {
            events.add("release");
        }
    }

    private final class NumberBatch implements RowBatch {
        private final long end;
        private long next;

        NumberBatch(long first, long end) {
            this.next = first;
            this.end = end;
        }

        @Override
        public boolean hasNext() {
            return next < end;
        }

        @Override
        public RowData next() {
            return GenericRowData.of(next++);
        }

        @Override
        public long resumePosition() {
            return next;
        }

        @Override
        public void close() {
            events.add("close up to " + end);
        }
    }

    @BeforeEach
    @SuppressWarnings("unchecked")
    void createReader() {
        eventTime =
                TimestampsAndWatermarks.createProgressiveEventTimeLogic(
                        WatermarkStrategy.<RowData>forMonotonousTimestamps()
                                .withTimestampAssigner((row, none) -> row.getLong(0)),
                        new UnregisteredMetricsGroup(),
                        fake(ProcessingTimeService.class, (proxy, method, arguments) -> null),
                        200,
                        SystemClock.getInstance(),
                        SystemClock.getInstance(),
                        UnregisteredMetricGroups.createUnregisteredTaskMetricGroup()
                                .getIOMetricGroup());
        DataOutput<RowData> downstream =
                fake(
                        DataOutput.class,
                        (proxy, method, arguments) -> {
                            if (arguments[0] instanceof StreamRecord<?> record) {
                                rows.add(((RowData) record.getValue()).getLong(0));
                            } else if (arguments[0] instanceof Watermark mark) {
                                watermarks.add(mark.getTimestamp());
                            }
                            return null;
                        });
        output =
                eventTime.createMainOutput(
                        downstream,
                        fake(
                                TimestampsAndWatermarks.WatermarkUpdateListener.class,
                                (proxy, method, arguments) -> null));
        SourceReaderContext context =
                fake(
                        SourceReaderContext.class,
                        (proxy, method, arguments) ->
                                UnregisteredMetricsGroup.createSourceReaderMetricGroup());
        reader = new RowSourceReader<>(splitReader, Numbers::resumeAt, context);
    }

    @AfterEach
    void closeReader() throws Exception {
        if (!events.contains("release")) {
            reader.close();
        }
    }

    private static <T> T fake(Class<T> type, InvocationHandler answers) {
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, answers));
    }

    /** Like Flink's source operator, registers each split's output when the split arrives. */
    private void assign(Numbers... splits) {
        for (Numbers split : splits) {
            output.createOutputForSplit(split.splitId());
        }
        reader.addSplits(List.of(splits));
    }

    private void pollUntil(BooleanSupplier done) throws Exception {
        while (!done.getAsBoolean()) {
            reader.isAvailable().get();
            reader.pollNext(output);
        }
    }

    private void finishSplits() throws Exception {
        pollUntil(() -> reader.snapshotState(0).isEmpty());
    }

    private void fireWatermarkTimer() {
        eventTime.emitImmediateWatermark(0);
    }

    @Test
    void restoredSplitsAreReadAndCheckpointedInOrder() throws Exception {
        assign(
                new Numbers("c", 0, 1500),
                new Numbers("b", 1500, 1501),
                new Numbers("a", 1501, 1502));
        pollUntil(() -> !rows.isEmpty());
        assertThat(reader.snapshotState(1))
                .containsExactly(
                        new Numbers("c", rows.size(), 1500),
                        new Numbers("b", 1500, 1501),
                        new Numbers("a", 1501, 1502));
        finishSplits();
        assertThat(rows).hasSize(1502).isSorted().doesNotHaveDuplicates();
        assertThat(events)
                .containsExactly(
                        "open c",
                        "close up to 1000",
                        "close up to 1500",
                        "open b",
                        "close up to 1501",
                        "open a",
                        "close up to 1502");
    }

    @Test
    void splitThatEndsBetweenTwoTimersStillAdvancesTheWatermark() throws Exception {
        assign(new Numbers("first", 0, 10));
        finishSplits();
        assign(new Numbers("empty", 10, 10));
        finishSplits();
        fireWatermarkTimer();
        assign(new Numbers("second", 10, 20));
        finishSplits();
        fireWatermarkTimer();
        assertThat(watermarks).endsWith(8L, 18L);
    }

    @Test
    void waitingSplitHoldsBackTheWatermark() throws Exception {
        assign(new Numbers("late", 5000, 7000), new Numbers("early", 0, 10));
        pollUntil(() -> !rows.isEmpty());
        fireWatermarkTimer();
        assertThat(watermarks).noneMatch(mark -> mark >= 0);
        finishSplits();
        fireWatermarkTimer();
        assertThat(watermarks).endsWith(8L);
    }

    @Test
    void closeFreesTheEmittedAndTheQueuedBatchAndThenTheReader() throws Exception {
        assign(new Numbers("a", 0, 100_000));
        pollUntil(() -> !rows.isEmpty());
        loadsBegun.acquire(2);
        reader.close();
        assertThat(events)
                .containsExactlyInAnyOrder(
                        "open a", "close up to 1000", "close up to 2000", "release")
                .endsWith("release");
    }

    @Test
    void loadThatOutlastsTheCloseKeepsItsMemoryUntilItEnds() throws Exception {
        CompletableFuture<Void> storageAnswers = new CompletableFuture<>();
        beforeLoad = firstRow -> storageAnswers.join();
        assign(new Numbers("a", 0, 100_000));
        loadsBegun.acquire();
        // This is what close() does after its timeout.
        splitReader.shutDown();
        assertThat(events).containsExactly("open a");
        storageAnswers.complete(null);
        reader.close();
        assertThat(events).containsExactly("open a", "close up to 1000", "release");
    }

    @Test
    void failedLoadIsThrownAsItIsAndLeaksNothing() throws Exception {
        IOException failure = new IOException("The disk is gone.");
        beforeLoad =
                firstRow -> {
                    if (firstRow > 0) {
                        throw failure;
                    }
                };
        assign(new Numbers("a", 0, 100_000));
        assertThatThrownBy(this::finishSplits).isSameAs(failure);
        reader.close();
        assertThat(events).containsExactly("open a", "close up to 1000", "release");
    }

    @Test
    void unrecoverableLoadSuppressesRestarts() {
        UnrecoverableException failure = new UnrecoverableException("The table was recreated.");
        beforeLoad =
                firstRow -> {
                    throw failure;
                };
        assign(new Numbers("a", 0, 1));
        assertThatThrownBy(this::finishSplits)
                .isInstanceOf(SuppressRestartsException.class)
                .cause()
                .isSameAs(failure);
    }
}
