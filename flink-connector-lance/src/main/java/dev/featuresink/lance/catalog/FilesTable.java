package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.Manifest.FileInfo;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import dev.featuresink.lance.format.VersionChoice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;

/** The table {@code <name>$files}, with a row for each data file and deletion file of a version. */
final class FilesTable {
    private FilesTable() {}

    static Schema schema() {
        return Schema.newBuilder()
                .column("fragment_id", DataTypes.INT().notNull())
                .column("content", DataTypes.STRING().notNull())
                .column("file_path", DataTypes.STRING().notNull())
                .column("file_size_in_bytes", DataTypes.BIGINT())
                .column("record_count", DataTypes.BIGINT().notNull())
                .build();
    }

    static List<RowData> rows(TableLoader loader, VersionChoice version) throws IOException {
        List<RowData> rows = new ArrayList<>();
        try (LanceTable table = loader.load()) {
            for (FragmentInfo fragment : table.find(version).fragments()) {
                fragment.allFiles().forEach(file -> rows.add(rowOf(file, fragment, table)));
            }
        }
        return rows;
    }

    private static RowData rowOf(FileInfo file, FragmentInfo fragment, LanceTable table) {
        boolean marksDeletions = file.equals(fragment.deletions());
        return GenericRowData.of(
                fragment.id(),
                StringData.fromString(marksDeletions ? "deletions" : "data"),
                StringData.fromString(file.uriIn(table.location())),
                file.bytes() == 0 ? null : file.bytes(),
                marksDeletions ? fragment.deletedRows() : fragment.rows());
    }
}
