package dev.featuresink.common.source;

import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the output of a finished split until another split emits rows.
 *
 * <p>Flink asks each split's watermark generator for its watermark on a timer, every 200 ms by
 * default, and drops the generator with the split's output. The split of a small commit is read in
 * a few milliseconds. If its output were released at once, a job that follows a table would hardly
 * ever emit a watermark.
 *
 * @param <T> the type of the records
 */
final class LingeringSplitOutputs<T> implements ReaderOutput<T> {
    private final ReaderOutput<T> output;

    /** The last split that has emitted rows. Splits are read one after another. */
    private @Nullable String latestSplitId;

    LingeringSplitOutputs(ReaderOutput<T> output) {
        this.output = output;
    }

    /** The reader calls this once for a split, before its first row. */
    @Override
    public SourceOutput<T> createOutputForSplit(String splitId) {
        SourceOutput<T> created = output.createOutputForSplit(splitId);
        if (latestSplitId != null && !latestSplitId.equals(splitId)) {
            output.releaseOutputForSplit(latestSplitId);
        }
        latestSplitId = splitId;
        return created;
    }

    @Override
    public void releaseOutputForSplit(String splitId) {
        if (!splitId.equals(latestSplitId)) {
            output.releaseOutputForSplit(splitId);
        }
    }

    @Override
    public void collect(T record) {
        output.collect(record);
    }

    @Override
    public void collect(T record, long timestamp) {
        output.collect(record, timestamp);
    }

    @Override
    public void emitWatermark(Watermark watermark) {
        output.emitWatermark(watermark);
    }

    @Override
    public void markIdle() {
        output.markIdle();
    }

    @Override
    public void markActive() {
        output.markActive();
    }
}
