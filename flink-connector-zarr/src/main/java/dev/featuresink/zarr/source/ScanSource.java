package dev.featuresink.zarr.source;

import dev.featuresink.common.sink.JsonSerializer;
import java.io.IOException;
import java.util.List;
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
        implements Source<RowData, ZarrSplit, Progress>, DynamicParallelismInference {
    private static final long serialVersionUID = 1L;

    static final SimpleVersionedSerializer<ZarrSplit> SPLITS =
            new JsonSerializer<>("zarr-split", ZarrSplit.class);
    static final SimpleVersionedSerializer<Progress> PROGRESS =
            new JsonSerializer<>("zarr-scan-progress", Progress.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        this.scan = scan;
    }

    @Override
    public Boundedness getBoundedness() {
        return scan.following() == null ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<RowData, ZarrSplit> createReader(SourceReaderContext context)
            throws IOException {
        return new ZarrReader(scan, context);
    }

    @Override
    public SplitEnumerator<ZarrSplit, Progress> createEnumerator(
            SplitEnumeratorContext<ZarrSplit> context) {
        return restoreEnumerator(context, new Progress(scan.signature(), null, 0, 0, List.of()));
    }

    @Override
    public SplitEnumerator<ZarrSplit, Progress> restoreEnumerator(
            SplitEnumeratorContext<ZarrSplit> context, Progress progress) {
        return new ZarrEnumerator(scan, context, progress);
    }

    @Override
    public SimpleVersionedSerializer<ZarrSplit> getSplitSerializer() {
        return SPLITS;
    }

    @Override
    public SimpleVersionedSerializer<Progress> getEnumeratorCheckpointSerializer() {
        return PROGRESS;
    }

    /** Without this, a batch job gives a source one subtask. */
    @Override
    public int inferParallelism(Context context) {
        return scan.aggregates().isEmpty() ? context.getParallelismInferenceUpperBound() : 1;
    }

    protected final RowType rowType() {
        return scan.table().rowType();
    }
}
