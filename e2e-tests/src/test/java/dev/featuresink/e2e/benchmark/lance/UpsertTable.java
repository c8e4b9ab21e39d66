package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Workload;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** A table of scalar rows keyed by {@code id}, which one of the contenders keeps. */
interface UpsertTable extends AutoCloseable {
    RowType TYPE = Workload.SCALARS.rowType();

    /** Writes rows whose keys are new. */
    void fill(Iterator<RowData> rows) throws Exception;

    /** Writes and commits one checkpoint's rows. */
    void upsert(List<RowData> rows) throws Exception;

    /** Reads every row, on one thread where there is a choice, and counts them. */
    long read() throws Exception;
}
