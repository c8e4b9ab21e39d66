package dev.featuresink.common.table;

import dev.featuresink.common.lanes.SourceTime;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.WatermarkSpec;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** The {@link SourceTime} of a table's {@code WATERMARK} clause. */
@Internal
public final class DeclaredTime {
    private DeclaredTime() {}

    /** For {@code SOURCE_WATERMARK()}. */
    public static SourceTime ofWriter(ResolvedSchema schema) {
        return new SourceTime.OfWriter(storedColumn(schema));
    }

    /** For any other expression, which Flink has turned into a strategy for the scan's columns. */
    public static SourceTime ofRows(
            ResolvedSchema schema, RowType scanned, WatermarkStrategy<RowData> strategy) {
        String watermark = clause(schema).getWatermarkExpression().asSummaryString();
        StringBuilder expressions = new StringBuilder(watermark);
        for (Column column : schema.getColumns()) {
            if (column instanceof Column.ComputedColumn computed
                    && (column.getName().equals(clause(schema).getRowtimeAttribute())
                            || mentions(watermark, column.getName()))) {
                expressions.append(' ').append(computed.getExpression().asSummaryString());
            }
        }
        String stored = storedColumn(schema);
        return new SourceTime.OfRows(
                stored,
                scanned.getFieldNames().stream()
                        .filter(name -> name.equals(stored) || mentions(expressions, name))
                        .toList(),
                strategy);
    }

    /**
     * Flink shows a connector only the text of an expression. A name that is found in it by
     * mistake, as in a string, merely has one more column read.
     */
    private static boolean mentions(CharSequence expressions, String name) {
        String spellings = Pattern.quote(name) + "|" + Pattern.quote(name.replace("`", "``"));
        return Pattern.compile("(?<!\\w)(" + spellings + ")(?!\\w)").matcher(expressions).find();
    }

    private static WatermarkSpec clause(ResolvedSchema schema) {
        return schema.getWatermarkSpecs().get(0);
    }

    private static @Nullable String storedColumn(ResolvedSchema schema) {
        return schema.getColumn(clause(schema).getRowtimeAttribute())
                .filter(Column::isPhysical)
                .map(Column::getName)
                .orElse(null);
    }
}
