package dev.featuresink.lance.lookup;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.filter.Operand;
import dev.featuresink.lance.schema.StoredTypes;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.LookupFunction;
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
    public Collection<RowData> lookup(RowData row) throws IOException {
        Optional<LookupKey> key = new LookupKey.Reader(keys, keys).read(row);
        if (key.isEmpty()) {
            return List.of();
        }
        table = table == null ? new RefreshingTable(scan, refreshPolicy) : table;
        return table.ask((open, schema) -> find(key.get(), open, schema), List::isEmpty);
    }

    private List<RowData> find(LookupKey key, OpenVersion open, Schema schema) throws IOException {
        Scan matching = scan;
        for (int i = 0; i < keys.getFieldCount(); i++) {
            Optional<String> equal =
                    operandOf(keys.getFields().get(i), schema).compare("=", key.valueAt(i));
            if (equal.isEmpty()) {
                return List.of();
            }
            matching = matching.where(equal.get());
        }
        try (RowScanner rows = new RowScanner(open, schema, matching, new ScanRequest(), 0)) {
            return rows.copyAll();
        }
    }

    @Override
    public void close() throws IOException {
        if (table != null) {
            table.close();
        }
    }
}
