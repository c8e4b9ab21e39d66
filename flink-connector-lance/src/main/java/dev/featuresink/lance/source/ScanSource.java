package dev.featuresink.lance.source;

import dev.featuresink.common.sink.JsonSerializer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.DynamicParallelismInference;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Runs a scan on Flink's source API. */
@Internal
public abstract class ScanSource
        implements Source<RowData, LanceSplit, Progress>, DynamicParallelismInference {
    private static final long serialVersionUID = 1L;

    static final SimpleVersionedSerializer<LanceSplit> SPLITS =
            new JsonSerializer<>("lance-split", LanceSplit.class);
    static final SimpleVersionedSerializer<Progress> PROGRESS =
            new JsonSerializer<>("lance-scan-progress", Progress.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        this.scan = scan;
    }

    @Override
    public Boundedness getBoundedness() {
        return scan.following() == null ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<RowData, LanceSplit> createReader(SourceReaderContext context) {
        return new LanceReader(scan, context);
    }

    @Override
    public SplitEnumerator<LanceSplit, Progress> createEnumerator(
            SplitEnumeratorContext<LanceSplit> context) {
        return restoreEnumerator(context, Progress.NONE);
    }

    @Override
    public SplitEnumerator<LanceSplit, Progress> restoreEnumerator(
            SplitEnumeratorContext<LanceSplit> context, Progress progress) {
        return new LanceEnumerator(scan, context, progress);
    }

    @Override
    public SimpleVersionedSerializer<LanceSplit> getSplitSerializer() {
        return SPLITS;
    }

    @Override
    public SimpleVersionedSerializer<Progress> getEnumeratorCheckpointSerializer() {
        return PROGRESS;
    }

    /** Without this, a batch job gives a source one subtask. */
    @Override
    public int inferParallelism(Context context) {
        return scan.counts() ? 1 : context.getParallelismInferenceUpperBound();
    }

    protected final RowType rowType() {
        return scan.columns();
    }
}
