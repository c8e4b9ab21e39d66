package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.lookup.HeapInput;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.factories.FactoryUtil;

/** A table that tells of another, its owner, and is named like {@code users$history}. */
record SystemTable(ObjectPath owner, Kind kind) {
    enum Kind {
        HISTORY,
        CONSUMERS,
        CHANGES;

        String suffix() {
            return "$" + name().toLowerCase(Locale.ROOT);
        }
    }

    static Optional<SystemTable> named(ObjectPath name) {
        String table = name.getObjectName();
        return Arrays.stream(Kind.values())
                .filter(kind -> table.endsWith(kind.suffix()) && !table.equals(kind.suffix()))
                .findFirst()
                .map(
                        kind ->
                                new SystemTable(
                                        new ObjectPath(
                                                name.getDatabaseName(),
                                                table.substring(0, table.lastIndexOf('$'))),
                                        kind));
    }

    /** The table that a name stands for or tells of. */
    static ObjectPath storedTableOf(ObjectPath name) {
        return named(name).map(SystemTable::owner).orElse(name);
    }

    CatalogTable definition(Function<ObjectPath, CatalogTable> tables) {
        return switch (kind) {
            case HISTORY -> listing(HistoryTable.schema());
            case CONSUMERS -> listing(ConsumersTable.schema());
            case CHANGES -> ChangesTable.of(tables.apply(owner));
        };
    }

    private static CatalogTable listing(Schema schema) {
        return CatalogTable.newBuilder()
                .schema(schema)
                .options(Map.of(FactoryUtil.CONNECTOR.key(), "lance"))
                .build();
    }

    /** Nothing for a table that is read by the owner's own source. */
    Optional<DynamicTableSource> source(Warehouse warehouse) {
        TableLoader loader = warehouse.table(owner).loader();
        return switch (kind) {
            case HISTORY -> Optional.of(new Listing("history", () -> HistoryTable.rows(loader)));
            case CONSUMERS ->
                    Optional.of(new Listing("consumers", () -> ConsumersTable.rows(loader)));
            case CHANGES -> Optional.empty();
        };
    }

    private record Listing(String name, HeapInput.Loader rows) implements ScanTableSource {
        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return InputFormatProvider.of(new HeapInput(rows));
        }

        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "lance " + name;
        }
    }
}
