package dev.featuresink.lance.source;

import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.source.SplitSource;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Runs a scan on Flink's source API. */
@Internal
public abstract class ScanSource extends SplitSource<LanceSplit, Progress> {
    private static final long serialVersionUID = 1L;

    static final JsonSerializer<LanceSplit> SPLITS =
            new JsonSerializer<>("lance-split", LanceSplit.class);
    static final JsonSerializer<Progress> PROGRESS =
            new JsonSerializer<>("lance-scan-progress", Progress.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        super(SPLITS, PROGRESS, scan.following() != null, scan.counts());
        this.scan = scan;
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

    protected final RowType rowType() {
        return scan.columns();
    }
}
