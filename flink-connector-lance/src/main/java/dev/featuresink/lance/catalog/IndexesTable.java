package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.log.TableIndex;
import java.io.IOException;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;

/** The table {@code <name>$indexes}, with a row for each index of a version. */
final class IndexesTable {
    private IndexesTable() {}

    static Schema schema() {
        return Schema.newBuilder()
                .column("index_name", DataTypes.STRING().notNull())
                .column("column_names", DataTypes.ARRAY(DataTypes.STRING().notNull()).notNull())
                .column("index_type", DataTypes.STRING().notNull())
                .column("segments", DataTypes.INT().notNull())
                .column("indexed_rows", DataTypes.BIGINT().notNull())
                .column("unindexed_rows", DataTypes.BIGINT().notNull())
                .column("unindexed_fragments", DataTypes.INT().notNull())
                .column("note", DataTypes.STRING())
                .build();
    }

    static List<RowData> rows(TableLoader table, VersionChoice version) throws IOException {
        try (LanceLog log = LanceLog.of(table)) {
            return log.indexes(log.snapshotOf(version)).stream().map(IndexesTable::rowOf).toList();
        }
    }

    private static RowData rowOf(TableIndex index) {
        return GenericRowData.of(
                StringData.fromString(index.name()),
                new GenericArrayData(
                        index.columns().stream().map(StringData::fromString).toArray()),
                StringData.fromString(index.type()),
                index.segments(),
                index.indexedRows(),
                index.unindexedRows(),
                index.unindexedFragments(),
                StringData.fromString(index.note()));
    }
}
