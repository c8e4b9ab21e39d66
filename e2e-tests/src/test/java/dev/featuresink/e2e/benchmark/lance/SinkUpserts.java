package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.table.data.RowData;

/** The sink's own writer and committer. */
class SinkUpserts implements UpsertTable {
    static final LayoutRequest REQUEST = new LayoutRequest(TYPE, Map.of(), null);

    final TableLocation location;
    private final DirectJob job;

    SinkUpserts(Path directory) throws IOException {
        location = DirectJob.at(directory);
        job = DirectJob.of(location, REQUEST, DirectJob.LIMITS, "id");
    }

    @Override
    public void fill(Iterator<RowData> rows) throws Exception {
        try (DirectJob appends = DirectJob.of(location, REQUEST, DirectJob.LIMITS)) {
            while (rows.hasNext()) {
                appends.write(rows.next());
            }
            appends.commit();
        }
    }

    @Override
    public void upsert(List<RowData> rows) throws Exception {
        for (RowData row : rows) {
            job.write(row);
        }
        job.commit();
    }

    @Override
    public long read() throws IOException {
        long rows = 0;
        try (OpenVersion table = TableLoader.of(location).open(VersionChoice.LATEST);
                OpenVersion.Batches batches = table.scan(new ScanRequest())) {
            for (VectorSchemaRoot batch = batches.next(); batch != null; batch = batches.next()) {
                rows += batch.getRowCount();
            }
        }
        return rows;
    }

    @Override
    public void close() throws IOException {
        job.close();
    }
}
