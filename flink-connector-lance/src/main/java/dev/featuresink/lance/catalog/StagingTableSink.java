package dev.featuresink.lance.catalog;

import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.table.LanceTableSink;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.StagedTable;
import org.apache.flink.table.connector.sink.abilities.SupportsStaging;
import org.apache.flink.util.function.ThrowingRunnable;

/** The sink of a catalog's table, which can make CREATE TABLE AS atomic. */
final class StagingTableSink extends LanceTableSink implements SupportsStaging {
    private final ResolvedCatalogTable declared;
    private final Warehouse warehouse;
    private final ObjectPath name;

    /** {@code declared} is the table without the catalog's options. */
    StagingTableSink(
            SqlTable table, ResolvedCatalogTable declared, Warehouse warehouse, ObjectPath name) {
        super(table);
        this.declared = declared;
        this.warehouse = warehouse;
        this.name = name;
    }

    @Override
    protected LanceTableSink blankCopy() {
        return new StagingTableSink(table, declared, warehouse, name);
    }

    @Override
    public StagedTable applyStaging(StagingContext context) {
        return table.planning(
                "create",
                () -> {
                    if (warehouse.exists(name)) {
                        throw new IllegalArgumentException(
                                "It exists. Drop it first, or replace its rows atomically with"
                                        + " INSERT OVERWRITE.");
                    }
                    PlainLists.warnOf(table);
                    return new Staged(
                            warehouse,
                            name,
                            warehouse.reserve(name),
                            Tokens.random(),
                            Definition.JSON.encodeText(Definition.of(declared)));
                });
    }

    /** The JobManager calls this as the job starts and ends. */
    private record Staged(
            Warehouse warehouse,
            ObjectPath name,
            TableDirectory directory,
            String token,
            String definition)
            implements StagedTable {
        @Override
        public void begin() {
            run(
                    () ->
                            directory.begin(
                                    token,
                                    Definition.JSON.decode(
                                            definition, "The new table's definition")));
        }

        @Override
        public void commit() {
            run(() -> directory.finish(token));
        }

        @Override
        public void abort() {
            run(
                    () -> {
                        if (directory.isClaimedBy(token)) {
                            warehouse.drop(name);
                        }
                    });
        }

        private static void run(ThrowingRunnable<IOException> step) {
            try {
                step.run();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
