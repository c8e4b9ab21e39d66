package dev.featuresink.lance.lookup;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.filter.Operand;
import dev.featuresink.lance.schema.StoredTypes;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Finds the rows with a key, through a scalar index if the table has one. */
@Internal
public final class KeyLookup extends LookupFunction {
    private static final long serialVersionUID = 1L;

    private final Scan scan;
    private final RefreshPolicy refreshPolicy;
    private final RowType keys;
    private transient @Nullable RefreshingTable table;

    public KeyLookup(Scan scan, RefreshPolicy refreshPolicy, RowType keys) {
        this.scan = scan;
        this.refreshPolicy = refreshPolicy;
        this.keys = keys;
    }

    /** Throws {@link UnrecoverableException} for a key that can't be looked up. */
    public static Operand operandOf(RowType.RowField key, Schema schema) {
        return StoredTypes.find(schema.getFields(), key.getName())
                .flatMap(field -> Operand.of(field, key.getType()))
                .orElseThrow(
                        () ->
                                new UnrecoverableException(
                                        "Column '%s' (%s) can't be a lookup key. Use a number, a STRING, a date or a timestamp, or set 'lookup.cache' to 'FULL'."
                                                .formatted(
                                                        key.getName(),
                                                        key.getType().asSummaryString())));
    }

    @Override
    public Collection<RowData> lookup(RowData key) throws IOException {
        table = table == null ? new RefreshingTable(scan, refreshPolicy) : table;
        return table.ask(
                (open, schema) -> {
                    Scan matching = scan;
                    for (int i = 0; i < keys.getFieldCount(); i++) {
                        Operand column = operandOf(keys.getFields().get(i), schema);
                        Optional<String> equal =
                                key.isNullAt(i)
                                        ? Optional.empty()
                                        : column.compare("=", valueOf(key, i));
                        if (equal.isEmpty()) {
                            return List.of();
                        }
                        matching = matching.where(equal.get());
                    }
                    try (RowScanner rows =
                            new RowScanner(open, schema, matching, new ScanRequest(), 0)) {
                        return rows.copyAll();
                    }
                });
    }

    private Object valueOf(RowData key, int i) {
        LogicalType type = keys.getTypeAt(i);
        Object value = requireNonNull(RowData.createFieldGetter(type, i).getFieldOrNull(key));
        return switch (type.getTypeRoot()) {
            case TINYINT, SMALLINT, INTEGER, BIGINT ->
                    BigDecimal.valueOf(((Number) value).longValue());
            case FLOAT, DOUBLE -> ((Number) value).doubleValue();
            case DECIMAL -> ((DecimalData) value).toBigDecimal();
            case VARCHAR -> value.toString();
            case DATE -> LocalDate.ofEpochDay((Integer) value);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    ((TimestampData) value).toInstant();
            default -> value;
        };
    }

    @Override
    public void close() throws IOException {
        if (table != null) {
            table.close();
        }
    }
}
