package dev.featuresink.zarr.source;

import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.source.SplitSource;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Runs a scan on Flink's source API. */
@Internal
public abstract class ScanSource extends SplitSource<ZarrSplit, Progress> {
    private static final long serialVersionUID = 1L;

    static final JsonSerializer<ZarrSplit> SPLITS =
            new JsonSerializer<>("zarr-split", ZarrSplit.class);
    static final JsonSerializer<Progress> PROGRESS =
            new JsonSerializer<>("zarr-scan-progress", Progress.class);

    private final Scan scan;

    protected ScanSource(Scan scan) {
        super(SPLITS, PROGRESS, scan.following() != null, !scan.aggregates().isEmpty());
        this.scan = scan;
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

    protected final RowType rowType() {
        return scan.table().rowType();
    }
}
