package dev.featuresink.lance.catalog;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.LanceOptions;
import dev.featuresink.lance.schema.ColumnOptions;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Warns of a new table's lists that may have been meant as vectors. Flink's types have no
 * dimension, and for CREATE TABLE AS it doesn't tell a catalog where the columns come from.
 */
final class PlainLists {
    private static final Logger LOG = LoggerFactory.getLogger(PlainLists.class);

    private PlainLists() {}

    static void warnOf(SqlTable table) {
        Map<String, ColumnOptions> vectors =
                new HashMap<>(LanceOptions.columnOptions(table.options()));
        vectors.values()
                .removeIf(options -> options.dimension() == null && options.shape() == null);
        for (RowType.RowField column : table.columns().getFields()) {
            if (column.getType() instanceof ArrayType array
                    && array.getElementType().is(LogicalTypeFamily.APPROXIMATE_NUMERIC)
                    && !vectors.containsKey(column.getName())) {
                LOG.warn(
                        "Column '{}' of the new table {} is a plain list, which can't be searched"
                            + " or indexed as a vector. For a vector, set '{}', or use CREATE TABLE"
                            + " LIKE.",
                        column.getName(),
                        table.name(),
                        CommonOptions.DIMENSION.keyFor(column.getName()));
            }
        }
    }
}
