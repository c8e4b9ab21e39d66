package dev.featuresink.zarr.source;

import dev.featuresink.common.lanes.LaneSource;
import dev.featuresink.common.lanes.SourceTime;
import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.source.RowSourceReader;
import dev.featuresink.common.source.SplitSource;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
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
public abstract class ScanSource extends SplitSource<ZarrSplit, ZarrEnumeratorState> {
    private static final long serialVersionUID = 1L;

    static final JsonSerializer<ZarrSplit> SPLITS =
            new JsonSerializer<>("zarr-split", ZarrSplit.class);
    static final JsonSerializer<ZarrEnumeratorState> ENUMERATOR_STATES =
            new JsonSerializer<>("zarr-scan-progress", ZarrEnumeratorState.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        this(scan, null);
    }

    protected ScanSource(Scan scan, @Nullable SourceTime eventTime) {
        super(
                SPLITS,
                ENUMERATOR_STATES,
                scan.following() != null,
                !scan.aggregates().isEmpty(),
                eventTime == null ? null : new LaneSource(new ZarrLanes(scan, eventTime)));
        this.scan = scan;
    }

    @Override
    protected SourceReader<RowData, ZarrSplit> createPlainReader(SourceReaderContext context) {
        try {
            ObjectStore store = scan.table().store().location().openStore();
            Grouping grouping = scan.grouping();
            return new RowSourceReader<>(
                    grouping == null
                            ? new ZarrSplitReader(scan, store, context.metricGroup())
                            : new GroupingSplitReader(
                                    scan.table(), grouping, store, context.metricGroup()),
                    ZarrSplit::resumeAt,
                    context);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    @Override
    protected SplitEnumerator<ZarrSplit, ZarrEnumeratorState> createPlainEnumerator(
            SplitEnumeratorContext<ZarrSplit> context, @Nullable ZarrEnumeratorState state) {
        return new ZarrEnumerator(
                scan,
                context,
                state == null
                        ? new ZarrEnumeratorState(scan.signature(), null, 0, 0, List.of())
                        : state);
    }

    protected final RowType rowType() {
        Grouping grouping = scan.grouping();
        return grouping == null ? scan.table().rowType() : grouping.rowType();
    }
}
