package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.log.Commit;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.lookup.HeapInput;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.factories.FactoryUtil;

/** The table {@code <name>$history}, with a row for each surviving version. */
record HistoryTable(TableLoader loader) implements ScanTableSource {
    static final String SUFFIX = "$history";

    static CatalogTable definition() {
        Schema.Builder schema =
                Schema.newBuilder()
                        .column("version", DataTypes.BIGINT().notNull())
                        .column("commit_time", DataTypes.TIMESTAMP_LTZ(9).notNull())
                        .column("operation", DataTypes.STRING().notNull());
        List.of("rows_added", "rows_removed", "files_added", "files_removed")
                .forEach(name -> schema.column(name, DataTypes.BIGINT()));
        schema.column("job_id", DataTypes.STRING())
                .column("checkpoint_id", DataTypes.BIGINT())
                .column("writer_watermark", DataTypes.TIMESTAMP_LTZ(3));
        return CatalogTable.newBuilder()
                .schema(schema.build())
                .options(Map.of(FactoryUtil.CONNECTOR.key(), "lance"))
                .build();
    }

    /** The table whose history a name stands for, if it does. */
    static Optional<ObjectPath> ownerOf(ObjectPath name) {
        String table = name.getObjectName();
        return table.endsWith(SUFFIX) && !table.equals(SUFFIX)
                ? Optional.of(
                        new ObjectPath(
                                name.getDatabaseName(),
                                table.substring(0, table.length() - SUFFIX.length())))
                : Optional.empty();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        TableLoader table = loader;
        return InputFormatProvider.of(
                new HeapInput(
                        () -> {
                            try (LanceLog log = LanceLog.of(table)) {
                                return log.history().stream().map(HistoryTable::rowOf).toList();
                            }
                        }));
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
                watermark == null ? null : TimestampData.fromInstant(watermark));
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
        return "lance history";
    }
}
