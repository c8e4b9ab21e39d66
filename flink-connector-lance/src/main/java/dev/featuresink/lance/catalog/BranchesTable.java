package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.Branch;
import java.io.IOException;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;

/** The table {@code <name>$branches}, with a row for each branch. */
final class BranchesTable {
    private BranchesTable() {}

    static Schema schema() {
        return Schema.newBuilder()
                .column("name", DataTypes.STRING().notNull())
                .column("parent", DataTypes.STRING())
                .column("start_version", DataTypes.BIGINT().notNull())
                .build();
    }

    static List<RowData> rows(TableLoader loader) throws IOException {
        try (LanceTable table = loader.load()) {
            return table.manifests().refs().branches().stream().map(BranchesTable::rowOf).toList();
        }
    }

    private static RowData rowOf(Branch branch) {
        return GenericRowData.of(
                StringData.fromString(branch.name()),
                StringData.fromString(branch.parent()),
                branch.start());
    }
}
