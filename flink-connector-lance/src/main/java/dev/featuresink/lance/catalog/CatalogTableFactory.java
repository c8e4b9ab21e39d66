package dev.featuresink.lance.catalog;

import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.table.LanceTableFactory;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;

/** Adds the catalog's path and credentials to a table, whose own options never show them. */
final class CatalogTableFactory extends LanceTableFactory {
    private final Warehouse warehouse;

    CatalogTableFactory(Warehouse warehouse) {
        this.warehouse = warehouse;
    }

    private SqlTable located(Context context) {
        SqlTable table = tableOf(context);
        return table.planning(
                "use",
                () -> {
                    // A hint could otherwise send the catalog's credentials elsewhere.
                    Definition.checkOptions(table.definition().getOptions());
                    Map<String, String> options = new TreeMap<>(table.definition().getOptions());
                    options.putAll(
                            warehouse.optionsOf(context.getObjectIdentifier().toObjectPath()));
                    return new SqlTable(
                            table.connector(),
                            table.name(),
                            table.definition().copy(options),
                            table.known());
                });
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return HistoryTable.ownerOf(context.getObjectIdentifier().toObjectPath())
                .<DynamicTableSource>map(
                        owner -> new HistoryTable(warehouse.table(owner).location()))
                .orElseGet(() -> sourceOf(located(context)));
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        ObjectPath name = context.getObjectIdentifier().toObjectPath();
        if (HistoryTable.ownerOf(name).isPresent()) {
            throw new ValidationException("The history of a table can only be read.");
        }
        return new StagingTableSink(
                located(context), context.getCatalogTable(), warehouse.table(name));
    }
}
