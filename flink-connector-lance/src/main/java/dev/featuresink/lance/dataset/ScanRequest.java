package dev.featuresink.lance.dataset;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.ipc.ScanOptions;

/** What a scan is to read. By default that is every column of every row. */
@Internal
public final class ScanRequest {
    static final String SCORE = "_score";

    private static final int BATCHES_AHEAD = 2;

    private final ScanOptions.Builder options =
            new ScanOptions.Builder().batchReadahead(BATCHES_AHEAD);

    private @Nullable List<Long> indexes;
    private boolean staleMatches;

    public ScanRequest fragments(List<Integer> ids) {
        options.fragmentIds(ids);
        return this;
    }

    /** The names of top-level columns, as they are stored. */
    public ScanRequest columns(List<String> names) {
        List<String> quoted = new ArrayList<>(names.stream().map(OpenVersion::quote).toList());
        if (options.build().getNearest().isPresent()) {
            quoted.add("_distance");
        }
        if (options.build().getFullTextQuery().isPresent()) {
            quoted.add(SCORE);
        }
        // Lance refuses a scan that gives nothing at all.
        if (quoted.isEmpty() && !options.build().isWithRowId()) {
            withRowAddresses();
        }
        options.columns(quoted);
        return this;
    }

    /** A condition in Lance's SQL. */
    public ScanRequest filter(String condition) {
        options.filter(condition);
        return this;
    }

    /** Adds the column {@code _rowaddr}. */
    public ScanRequest withRowAddresses() {
        options.withRowAddress(true);
        return this;
    }

    /** Adds the column {@code _rowid}. */
    public ScanRequest withRowIds() {
        options.withRowId(true);
        return this;
    }

    /**
     * Only for a scan without a filter: Lance applies a limit before the part of a filter that no
     * index covers (lance-format/lance#6937).
     */
    public ScanRequest limit(long rows) {
        options.limit(rows);
        return this;
    }

    /** Skips this many of the live rows. Like a limit, it is only for a scan without a filter. */
    public ScanRequest offset(long rows) {
        options.offset(rows);
        return this;
    }

    /**
     * Fetches only these rows, in this order. An index counts the live rows of the whole version.
     * The request must still name the rows' fragments, and can have no filter.
     */
    public ScanRequest rowsAt(List<Long> wanted) {
        indexes = wanted;
        return this;
    }

    @Nullable List<Long> indexes() {
        return indexes;
    }

    public ScanRequest batchRows(long rows) {
        options.batchSize(rows);
        return this;
    }

    /**
     * Also gives the rows that only an index's old entry matches, which saves reading the filter's
     * columns. The caller must compare the rows itself.
     */
    public ScanRequest withStaleMatches() {
        staleMatches = true;
        return this;
    }

    boolean takesStaleMatches() {
        return staleMatches;
    }

    public ScanRequest withoutIndexes() {
        options.useScalarIndex(false);
        return this;
    }

    /**
     * Gives the nearest of the rows that pass the filter, and adds the column {@code _distance}.
     * Call it before {@link #columns}.
     */
    public ScanRequest nearest(
            OpenVersion table, SearchOptions search, String column, float[] vector, int count)
            throws IOException {
        options.nearest(search.query(table.queries(), column, vector, count)).prefilter(true);
        return this;
    }

    /**
     * Gives the rows that match, and adds their {@link #SCORE}. Call it before {@link #columns},
     * and set no filter or fragments: {@link TextSearch} says why.
     */
    ScanRequest matching(TextPattern query, String column) {
        options.fullTextQuery(query.forSdk(column));
        return this;
    }

    ScanOptions options() {
        return options.build();
    }
}
