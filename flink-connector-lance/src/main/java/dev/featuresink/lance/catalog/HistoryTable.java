package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.log.Commit;
import dev.featuresink.lance.log.LanceLog;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/** The table {@code <name>$history}, with a row for each surviving version. */
final class HistoryTable {
    private HistoryTable() {}

    static Schema schema() {
        Schema.Builder schema =
                Schema.newBuilder()
                        .column("version", DataTypes.BIGINT().notNull())
                        .column("commit_time", DataTypes.TIMESTAMP_LTZ(9).notNull())
                        .column("operation", DataTypes.STRING().notNull());
        List.of("rows_added", "rows_removed", "files_added", "files_removed")
                .forEach(name -> schema.column(name, DataTypes.BIGINT()));
        schema.column("job_id", DataTypes.STRING())
                .column("checkpoint_id", DataTypes.BIGINT())
                .column("writer_watermark", DataTypes.TIMESTAMP_LTZ(3))
                .column("rows_updated", DataTypes.BIGINT())
                .column("rows_skipped", DataTypes.BIGINT());
        return schema.build();
    }

    static List<RowData> rows(TableLoader table) throws IOException {
        try (LanceLog log = LanceLog.of(table)) {
            return log.history().stream().map(HistoryTable::rowOf).toList();
        }
    }

    private static RowData rowOf(Commit commit) {
        Instant watermark = commit.watermark();
        return GenericRowData.of(
                commit.version(),
                TimestampData.fromInstant(commit.time()),
                StringData.fromString(commit.operation().toString()),
                commit.rowsAdded(),
                commit.rowsRemoved(),
                commit.filesAdded(),
                commit.filesRemoved(),
                StringData.fromString(commit.jobId()),
                commit.checkpointId(),
                watermark == null ? null : TimestampData.fromInstant(watermark),
                commit.rowsUpdated(),
                commit.rowsSkipped());
    }
}
