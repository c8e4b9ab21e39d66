package dev.featuresink.lance.source;

import dev.featuresink.common.lanes.LaneSource;
import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.source.RowSourceReader;
import dev.featuresink.common.source.SplitSource;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Runs a scan on Flink's source API. */
@Internal
public abstract class ScanSource extends SplitSource<LanceSplit, LanceEnumeratorState> {
    private static final long serialVersionUID = 1L;

    static final JsonSerializer<LanceSplit> SPLITS =
            new JsonSerializer<>("lance-split", LanceSplit.class);
    static final JsonSerializer<LanceEnumeratorState> ENUMERATOR_STATES =
            new JsonSerializer<>("lance-scan-progress", LanceEnumeratorState.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        this(scan, null);
    }

    /** With {@code ordered}, that source runs in place of the plain scan. */
    protected ScanSource(Scan scan, @Nullable LaneSource ordered) {
        super(SPLITS, ENUMERATOR_STATES, scan.following() != null, scan.counts(), ordered);
        this.scan = scan;
    }

    @Override
    protected SourceReader<RowData, LanceSplit> createPlainReader(SourceReaderContext context) {
        return new RowSourceReader<>(
                new LanceSplitReader(scan, context.metricGroup()), LanceSplit::resumeAt, context);
    }

    @Override
    protected SplitEnumerator<LanceSplit, LanceEnumeratorState> createPlainEnumerator(
            SplitEnumeratorContext<LanceSplit> context, @Nullable LanceEnumeratorState state) {
        return new LanceEnumerator(
                scan, context, state == null ? LanceEnumeratorState.NONE : state);
    }

    protected final RowType rowType() {
        return scan.producedType();
    }
}
