package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.log.Tag;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/** The table {@code <name>$tags}, with a row for each tag. */
final class TagsTable {
    private TagsTable() {}

    static Schema schema() {
        return Schema.newBuilder()
                .column("tag_name", DataTypes.STRING().notNull())
                .column("version", DataTypes.BIGINT().notNull())
                .column("commit_time", DataTypes.TIMESTAMP_LTZ(9))
                .column("writer_watermark", DataTypes.TIMESTAMP_LTZ(3))
                .column("record_count", DataTypes.BIGINT())
                .build();
    }

    static List<RowData> rows(TableLoader table) throws IOException {
        try (LanceLog log = LanceLog.of(table)) {
            return log.tags().stream().map(TagsTable::rowOf).toList();
        }
    }

    private static RowData rowOf(Tag tag) {
        Instant time = tag.time();
        Instant watermark = tag.watermark();
        return GenericRowData.of(
                StringData.fromString(tag.name()),
                tag.version(),
                time == null ? null : TimestampData.fromInstant(time),
                watermark == null ? null : TimestampData.fromInstant(watermark),
                tag.rows());
    }
}
