package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import java.util.HashMap;
import java.util.Map;

/** The schemas and encoding settings that the sink gives the workloads. */
final class Layouts {
    private Layouts() {}

    static LayoutRequest request(Workload workload) {
        Map<String, ColumnOptions> columns = new HashMap<>();
        if (workload.dimension() > 0) {
            columns.put(
                    Workload.VECTOR_COLUMN,
                    new ColumnOptions(workload.dimension(), false, false, null));
        } else if (workload == Workload.BLOBS) {
            columns.put(Workload.BLOB_COLUMN, new ColumnOptions(null, false, true, null));
        }
        return new LayoutRequest(workload.rowType(), columns, null);
    }

    static FileLayout of(Workload workload) {
        return request(workload).resolve(null, workload.label());
    }
}
