package dev.featuresink.lance.lookup;

import static java.util.Objects.requireNonNull;

import dev.featuresink.lance.arrow.read.ArrowRows;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.filter.Operand;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.types.logical.RowType;
import org.roaringbitmap.longlong.LongIterator;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Finds the rows of many keys in two steps: first the ids of all rows that may match, and then
 * those rows, with one request for all keys.
 *
 * <p>The first step may find too much. Its filter has a list of values for each column, so for the
 * keys (1, a) and (2, b) it also finds (1, b). An index may also have an old entry for a row. Such
 * rows are dropped in the second step, which compares each row's stored key.
 */
record KeysQuery(Scan scan, RowType columns, Set<LookupKey> keys)
        implements RefreshingTable.Question<Map<LookupKey, List<RowData>>> {

    /**
     * Lance 7 prepares the whole list anew for each page of a B-tree that it reads, so the cost of
     * a list grows with the square of its length. The keys are sorted and cut into short lists,
     * which then share few pages.
     */
    private static final int KEYS_PER_INDEX_SEARCH = 128;

    private static final int ROWS_PER_FETCH = 16_384;

    /** The rows of each key that has any. */
    @Override
    public Map<LookupKey, List<RowData>> ask(OpenVersion table, Schema schema) throws IOException {
        Map<LookupKey, List<RowData>> found = new HashMap<>();
        LongIterator ids = candidates(table, schema).getLongIterator();
        while (ids.hasNext()) {
            StringJoiner listed = new StringJoiner(", ", "(_rowid IN (", "))");
            for (int i = 0; i < ROWS_PER_FETCH && ids.hasNext(); i++) {
                listed.add(Long.toString(ids.next()));
            }
            try (RowScanner scanner =
                    new RowScanner(
                            table,
                            schema,
                            scan.where(listed.toString()),
                            new ScanRequest().withoutIndexes(),
                            0)) {
                collect(scanner, found);
            }
        }
        return found;
    }

    private Roaring64NavigableMap candidates(OpenVersion table, Schema schema) throws IOException {
        List<Operand> operands =
                columns.getFields().stream()
                        .map(column -> KeyLookup.operandOf(column, schema))
                        .toList();
        List<LookupKey> sorted = keys.stream().sorted().toList();
        Optional<String> whole = filterFor(operands, sorted);
        int step =
                whole.isPresent() && table.queries().usesIndexFor(whole.get())
                        ? KEYS_PER_INDEX_SEARCH
                        : sorted.size();
        List<String> filters = new ArrayList<>();
        for (int from = 0; from < sorted.size(); from += step) {
            filterFor(operands, sorted.subList(from, Math.min(sorted.size(), from + step)))
                    .ifPresent(filters::add);
        }
        // One search fetches only a few of the index's pages at a time.
        Roaring64NavigableMap ids = new Roaring64NavigableMap();
        table.table()
                .store()
                .inParallel(filters, filter -> idsWhere(table, filter))
                .forEach(ids::or);
        return ids;
    }

    private Roaring64NavigableMap idsWhere(OpenVersion table, String condition) throws IOException {
        String filter = requireNonNull(scan.where(condition).filter());
        Roaring64NavigableMap ids = new Roaring64NavigableMap();
        table.forEachAddress(
                new ScanRequest().withRowIds().withStaleMatches().filter(filter), ids::addLong);
        return ids;
    }

    /** Nothing if no row can have any of the keys. */
    private static Optional<String> filterFor(List<Operand> operands, List<LookupKey> some) {
        List<String> lists = new ArrayList<>();
        for (int i = 0; i < operands.size(); i++) {
            int column = i;
            operands.get(i)
                    .isIn(some.stream().map(key -> key.valueAt(column)).toList())
                    .ifPresent(lists::add);
        }
        return lists.size() < operands.size()
                ? Optional.empty()
                : Optional.of(Operand.join("AND", lists));
    }

    private void collect(RowScanner scanner, Map<LookupKey, List<RowData>> found)
            throws IOException {
        LookupKey.Reader reader = new LookupKey.Reader(columns, scan.columns());
        for (Optional<RowScanner.Batch> batch = scanner.next();
                batch.isPresent();
                batch = scanner.next()) {
            try (ArrowRows rows = batch.get().rows()) {
                ColumnarRowData view = rows.view();
                for (int i = 0; i < rows.size(); i++) {
                    view.setRowId(i);
                    Optional<LookupKey> key = reader.read(view).filter(keys::contains);
                    if (key.isPresent()) {
                        found.computeIfAbsent(key.get(), first -> new ArrayList<>())
                                .add(rows.copyOf(i));
                    }
                }
            }
        }
    }
}
