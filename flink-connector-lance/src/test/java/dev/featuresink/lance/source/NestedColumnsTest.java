package dev.featuresink.lance.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A filter that leaves only rows with a null in a nested column must leave the null too. */
class NestedColumnsTest {
    private static final String COLUMNS =
            "id INT, items ARRAY<ROW<a INT, b STRING>>, `out er` ROW<r ROW<a INT, b STRING>> NOT"
                    + " NULL";

    @TempDir Path directory;
    private TableLocation table;

    @BeforeEach
    void write() throws Exception {
        table = DirectJob.at(directory);
        RowData pair = GenericRowData.of(1, StringData.fromString("b"));
        try (DirectJob job = DirectJob.of(table, COLUMNS)) {
            job.put(1, new GenericArrayData(new Object[] {pair}), GenericRowData.of(pair))
                    .put(2, null, new GenericRowData(1))
                    .commit();
        }
    }

    @Test
    void aFilteredScanKeepsTheNullsOfListsAndRows() throws Exception {
        Scan scan =
                new Scan(
                        TableLoader.of(table),
                        AllTypes.rowType(COLUMNS),
                        VersionChoice.LATEST,
                        "id = 2",
                        Long.MAX_VALUE,
                        false,
                        null);

        List<RowData> rows = new SourceRun(scan, 1).readAll();

        assertThat(rows).hasSize(1);
        assertThat(rows.get(0).isNullAt(1)).as("the list is null").isTrue();
        assertThat(rows.get(0).getRow(2, 1).isNullAt(0)).as("the inner ROW is null").isTrue();
    }

    /** When this fails after an upgrade of Lance, remove {@link NestedColumns}. */
    @Test
    void lanceAloneStillLosesThem() throws Exception {
        try (OpenVersion open = TableLoader.of(table).open(VersionChoice.LATEST);
                OpenVersion.Batches batches = open.scan(new ScanRequest().filter("id = 2"))) {
            assertThat(batches.next().getVector("items").getObject(0)).isEqualTo(List.of());
        }
    }
}
