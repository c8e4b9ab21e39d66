package dev.featuresink.lance.lookup;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.dataset.SearchOptions;
import dev.featuresink.lance.filter.SearchFilter;
import dev.featuresink.lance.schema.StoredTypes;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.VectorSearchFunction;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows nearest to a vector, for any number of threads. Only Flink 2.2 and later can load
 * this class.
 */
@Internal
public final class NearestSearch extends VectorSearchFunction {
    private static final long serialVersionUID = 1L;

    private final Scan scan;
    private final RefreshPolicy refreshPolicy;
    private final SearchOptions options;
    private final RowType.RowField column;
    private final @Nullable SearchFilter filter;
    private transient @Nullable RefreshingTable table;
    private transient @Nullable BoundFilter bound;

    public NearestSearch(
            Scan scan,
            RefreshPolicy refreshPolicy,
            SearchOptions options,
            RowType.RowField column,
            @Nullable SearchFilter filter) {
        this.filter = filter;
        this.scan = scan;
        this.refreshPolicy = refreshPolicy;
        this.options = options;
        this.column = column;
    }

    /** Throws {@link UnrecoverableException} for a column that can't be searched. */
    public static int dimensionOf(String column, Schema schema) {
        return StoredTypes.find(schema.getFields(), column)
                .filter(
                        field ->
                                field.getType() instanceof ArrowType.FixedSizeList
                                        && field.getChildren().get(0).getType()
                                                instanceof ArrowType.FloatingPoint)
                .map(field -> ((ArrowType.FixedSizeList) field.getType()).getListSize())
                .orElseThrow(
                        () ->
                                new UnrecoverableException(
                                        "Column '%s' can't be searched, as it is no vector of floats of a fixed size. Write it with 'fields.%s.dimension'."
                                                .formatted(column, column)));
    }

    @Override
    public Collection<RowData> vectorSearch(int topK, RowData query) throws IOException {
        if (query.isNullAt(0)) {
            return List.of();
        }
        return table().ask(
                        (open, schema) -> {
                            float[] vector =
                                    floatsOf(
                                            query.getArray(0),
                                            dimensionOf(column.getName(), schema));
                            List<RowData> rows = nearest(open, schema, options, vector, topK);
                            // The rows that pass a filter may all lie where the index doesn't look.
                            return filter != null
                                            && rows.size() < topK
                                            && options.usesIndex()
                                            && open.queries().usesVectorIndexOn(column.getName())
                                    ? nearest(open, schema, options.exact(), vector, topK)
                                    : rows;
                        });
    }

    private List<RowData> nearest(
            OpenVersion open, Schema schema, SearchOptions how, float[] vector, int count)
            throws IOException {
        ScanRequest request = new ScanRequest().nearest(open, how, column.getName(), vector, count);
        Scan filtered = scan;
        if (filter != null) {
            SearchFilter.Condition condition = bound().of(filter, open, schema);
            condition.restrict(request);
            filtered = scan.where(condition.sql());
        }
        try (RowScanner rows = new RowScanner(open, schema, filtered, request, 0)) {
            return rows.copyAll();
        }
    }

    private synchronized BoundFilter bound() {
        bound = bound == null ? new BoundFilter() : bound;
        return bound;
    }

    private synchronized RefreshingTable table() {
        table = table == null ? new RefreshingTable(scan, refreshPolicy) : table;
        return table;
    }

    private float[] floatsOf(ArrayData query, int dimension) {
        if (query.size() != dimension) {
            throw refusal(
                    "holds %d floats, but a query has %d.".formatted(dimension, query.size()));
        }
        boolean doubles = column.getType().getChildren().get(0).is(LogicalTypeRoot.DOUBLE);
        float[] vector = new float[dimension];
        for (int i = 0; i < dimension; i++) {
            vector[i] =
                    query.isNullAt(i)
                            ? Float.NaN
                            : doubles ? (float) query.getDouble(i) : query.getFloat(i);
            if (!Float.isFinite(vector[i])) {
                throw refusal(
                        "can't be searched for a vector with a null, a NaN or an infinity in it."
                                + " Filter such queries out.");
            }
        }
        return vector;
    }

    private UnrecoverableException refusal(String problem) {
        return new UnrecoverableException(
                "Column '%s' of %s %s".formatted(column.getName(), scan.location(), problem));
    }

    @Override
    public void close() throws IOException {
        table().close();
    }
}
