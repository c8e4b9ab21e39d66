package dev.featuresink.lance.source;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.source.PrefetchingReader;
import dev.featuresink.lance.arrow.read.ArrowRows;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.log.NotFoundException;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** Reads splits a batch at a time. Its position is a row's address, which no filter changes. */
final class LanceReader extends PrefetchingReader<LanceSplit> {
    private final Scan scan;
    private final Counter fragmentsRead;
    private @Nullable OpenVersion table;
    private Schema schema = new Schema(List.of());
    private @Nullable RowScanner scanner;

    // The second thread's.
    private long resumeAt;
    private long lastLoaded;
    private long rowsLoaded;

    // The task's.
    private long nextToEmit;

    LanceReader(Scan scan, SourceReaderContext context) {
        super(context, "lance-reader");
        this.scan = scan;
        this.fragmentsRead = context.metricGroup().counter("fragmentsRead");
    }

    @Override
    protected Optional<Rows> begin(LanceSplit split) throws IOException {
        closeScanner();
        OpenVersion version = rowsLoaded < scan.limit() ? open(split) : null;
        if (version == null) {
            return Optional.empty();
        }
        if (scan.counts()) {
            return split.nextAddress() > 0 ? Optional.empty() : Optional.of(count(version));
        }
        resumeAt = split.nextAddress();
        lastLoaded = -1;
        List<Integer> fragments =
                split.fragments().stream().filter(id -> id >= resumeAt >>> 32).toList();
        fragmentsRead.inc(fragments.size());
        ScanRequest options = new ScanRequest().fragments(fragments).withRowAddresses();
        // With a filter, load() stops the scan instead.
        if (scan.limit() < Long.MAX_VALUE && scan.filter() == null) {
            options.limit(scan.limit());
        }
        scanner = new RowScanner(version, schema, scan, options, split.fileBytesPerRow());
        return load();
    }

    /** Null if the version is gone, and the user has chosen to go on. */
    private @Nullable OpenVersion open(LanceSplit split) throws IOException {
        if (table == null || table.version() != split.version()) {
            release();
            try {
                table = scan.loader().open(VersionChoice.of(split.version()));
            } catch (NotFoundException | IOException e) {
                try (LanceTable stored = scan.loader().load()) {
                    if (stored.manifests().manifest(split.version()).isPresent()) {
                        throw e;
                    }
                }
                Discovery.passGap(scan, split.version());
                return null;
            }
            if (!table.time().toString().equals(split.madeAt())) {
                throw Discovery.recreated(scan.location());
            }
            if (!scan.counts()) {
                schema = RowScanner.checkedSchema(table, scan);
            }
        }
        return table;
    }

    private Rows count(OpenVersion version) throws IOException {
        long count = version.queries().count(scan.filter());
        return Rows.of(
                GenericRowData.of(
                        Collections.nCopies(scan.columns().getFieldCount(), count).toArray()));
    }

    @Override
    protected Optional<Rows> load() throws IOException {
        Optional<RowScanner.Batch> batch =
                scanner == null || rowsLoaded >= scan.limit() ? Optional.empty() : scanner.next();
        if (batch.isEmpty()) {
            closeScanner();
            return Optional.empty();
        }
        long[] addresses = batch.get().addresses();
        int first = 0;
        for (long address : addresses) {
            if (address <= lastLoaded) {
                batch.get().rows().close();
                throw new UnrecoverableException(
                        "Lance gave the rows of %s out of order, so a restore could lose some. Please report this."
                                .formatted(scan.location()));
            }
            lastLoaded = address;
            first += address < resumeAt ? 1 : 0;
        }
        rowsLoaded += addresses.length - first;
        return Optional.of(new BatchRows(batch.get(), first));
    }

    private final class BatchRows implements Rows {
        private final ArrowRows rows;
        private final ColumnarRowData view;
        private final long[] addresses;
        private int next;

        BatchRows(RowScanner.Batch batch, int first) {
            rows = batch.rows();
            view = rows.view();
            addresses = batch.addresses();
            next = first;
        }

        @Override
        public @Nullable RowData next() {
            if (next == addresses.length) {
                return null;
            }
            nextToEmit = addresses[next] + 1;
            view.setRowId(next++);
            // An operator may have changed it.
            view.setRowKind(RowKind.INSERT);
            return view;
        }

        @Override
        public void close() {
            rows.close();
        }
    }

    @Override
    protected LanceSplit remainder(LanceSplit split, long emittedRows) {
        return split.from(scan.counts() ? emittedRows : nextToEmit);
    }

    private void closeScanner() throws IOException {
        RowScanner open = scanner;
        scanner = null;
        if (open != null) {
            open.close();
        }
    }

    @Override
    protected void release() throws IOException {
        closeScanner();
        OpenVersion open = table;
        table = null;
        if (open != null) {
            open.close();
        }
    }
}
