package dev.featuresink.lance.lookup;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.log.NotFoundException;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A table that is asked many small questions. It moves on to the latest version now and then. */
final class RefreshingTable implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(RefreshingTable.class);
    private static final long RETRY_MILLIS = 100;

    private final Scan scan;
    private final RefreshPolicy refreshPolicy;
    private @Nullable OpenVersion table;
    private Schema schema = new Schema(List.of());
    private long refreshedNanos;

    /** A question, which may be asked again. */
    interface Question {
        List<RowData> ask(OpenVersion table, Schema schema) throws IOException;
    }

    RefreshingTable(Scan scan, RefreshPolicy refreshPolicy) {
        this.scan = scan;
        this.refreshPolicy = refreshPolicy;
    }

    List<RowData> ask(Question question) throws IOException {
        for (int retries = 0; ; retries++) {
            try {
                OpenVersion current = current();
                return question.ask(current, schema);
            } catch (NotFoundException | UnrecoverableException e) {
                throw new SuppressRestartsException(e);
            } catch (IOException e) {
                if (retries == refreshPolicy.retries()) {
                    throw e;
                }
                LOG.warn(
                        "A query of {} failed, and is tried again: {}",
                        scan.location(),
                        e.toString());
                // A clean-up may have taken the open version's files.
                close();
                LockSupport.parkNanos(
                        TimeUnit.MILLISECONDS.toNanos(RETRY_MILLIS << Math.min(retries, 6)));
            }
        }
    }

    private OpenVersion current() throws IOException {
        if (table == null) {
            table = scan.loader().open(scan.version());
            schema = RowScanner.checkedSchema(table, scan);
            refreshedNanos = System.nanoTime();
        } else if (scan.version().equals(VersionChoice.LATEST)
                && System.nanoTime() - refreshedNanos >= refreshPolicy.refresh().toNanos()) {
            long before = table.version();
            table.refresh();
            if (table.version() != before) {
                schema = RowScanner.checkedSchema(table, scan);
            }
            refreshedNanos = System.nanoTime();
        }
        return table;
    }

    @Override
    public void close() throws IOException {
        if (table != null) {
            table.close();
            table = null;
        }
    }
}
