package dev.featuresink.lance.source;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.log.NotFoundException;
import dev.featuresink.lance.log.OpenTable;
import dev.featuresink.lance.log.VersionChoice;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A table that is asked many small questions. It moves on to the latest version now and then. */
final class FreshTable implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(FreshTable.class);
    private static final long RETRY_MILLIS = 100;

    private final Scan scan;
    private final Probing probing;
    private @Nullable OpenTable table;
    private Schema schema = new Schema(List.of());
    private long refreshedNanos;

    /** A question, which may be asked again. */
    interface Question {
        List<RowData> ask(OpenTable table, Schema schema) throws IOException;
    }

    FreshTable(Scan scan, Probing probing) {
        this.scan = scan;
        this.probing = probing;
    }

    List<RowData> ask(Question question) throws IOException {
        for (int retries = 0; ; retries++) {
            try {
                OpenTable current = current();
                return question.ask(current, schema);
            } catch (NotFoundException | UnrecoverableException e) {
                throw new SuppressRestartsException(e);
            } catch (IOException e) {
                if (retries == probing.retries()) {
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

    private OpenTable current() throws IOException {
        if (table == null) {
            table = OpenTable.of(scan.location(), scan.version());
            schema = RowScanner.checkedSchema(table, scan);
            refreshedNanos = System.nanoTime();
        } else if (scan.version().equals(VersionChoice.LATEST)
                && System.nanoTime() - refreshedNanos >= probing.refresh().toNanos()) {
            long before = table.version();
            // Unlike a new Dataset, this keeps the indexes that are cached.
            table.change("refresh", Dataset::checkoutLatest);
            if (table.version() != before) {
                schema = RowScanner.checkedSchema(table, scan);
            }
            refreshedNanos = System.nanoTime();
        }
        return table;
    }

    @Override
    public void close() {
        if (table != null) {
            table.close();
            table = null;
        }
    }
}
