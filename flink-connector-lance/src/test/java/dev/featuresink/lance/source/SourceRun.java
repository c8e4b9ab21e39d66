package dev.featuresink.lance.source;

import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;

/** Drives the source's own search for splits and its reader, without a cluster. */
public final class SourceRun {
    private final Scan scan;
    private final RowDataSerializer serializer;
    private LanceEnumeratorState progress = LanceEnumeratorState.NONE;
    private final Deque<LanceSplit> splits = new ArrayDeque<>();
    private final int pollsPerLife;

    /**
     * After so many polls that gave rows, the reader is replaced by one restored from its state.
     */
    public SourceRun(Scan scan, int pollsPerLife) {
        this.scan = scan;
        this.serializer = new RowDataSerializer(scan.columns());
        this.pollsPerLife = pollsPerLife;
    }

    SourceRun look() throws IOException {
        LanceEnumeratorState found = new Discovery(scan).after(progress);
        progress =
                ScanSource.ENUMERATOR_STATES.deserialize(
                        1, ScanSource.ENUMERATOR_STATES.serialize(found));
        splits.addAll(progress.splits());
        return this;
    }

    /** Looks for new rows once, and reads all that are left. */
    public List<RowData> readAll() throws Exception {
        return look().read();
    }

    private static <T> T fake(Class<T> type, InvocationHandler answers) {
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, answers));
    }

    List<RowData> read() throws Exception {
        List<RowData> rows = new ArrayList<>();
        read(row -> rows.add(serializer.copy(row)));
        return rows;
    }

    /** Like {@link #readAll}, but keeps no row. A row is valid only during its call. */
    public void forEach(Consumer<RowData> action) throws Exception {
        look().read(action);
    }

    private void read(Consumer<RowData> action) throws Exception {
        AtomicLong rows = new AtomicLong();
        @SuppressWarnings("unchecked")
        ReaderOutput<RowData> output =
                fake(
                        ReaderOutput.class,
                        (proxy, method, arguments) -> {
                            if (method.getName().equals("collect")) {
                                action.accept((RowData) arguments[0]);
                                rows.incrementAndGet();
                            }
                            return method.getName().equals("createOutputForSplit") ? proxy : null;
                        });
        SourceReaderContext context =
                fake(
                        SourceReaderContext.class,
                        (proxy, method, arguments) ->
                                UnregisteredMetricsGroup.createSourceReaderMetricGroup());
        while (!splits.isEmpty()) {
            try (SourceReader<RowData, LanceSplit> reader =
                    new ScanSource(scan) {}.createReader(context)) {
                reader.addSplits(List.copyOf(splits));
                reader.notifyNoMoreSplits();
                splits.clear();
                for (int polls = 0; polls < pollsPerLife; ) {
                    long before = rows.get();
                    reader.isAvailable().get();
                    if (reader.pollNext(output) == InputStatus.END_OF_INPUT) {
                        break;
                    }
                    polls += rows.get() > before ? 1 : 0;
                }
                for (LanceSplit split : reader.snapshotState(1)) {
                    splits.add(
                            ScanSource.SPLITS.deserialize(1, ScanSource.SPLITS.serialize(split)));
                }
            }
        }
    }
}
