package dev.featuresink.lance.catalog;

import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.log.ConsumerPosition;
import dev.featuresink.lance.log.LanceLog;
import java.io.IOException;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/** The table {@code <name>$consumers}, with a row for each reader's stored position. */
final class ConsumersTable {
    private ConsumersTable() {}

    static Schema schema() {
        return Schema.newBuilder()
                .column("consumer_id", DataTypes.STRING().notNull())
                .column("next_version", DataTypes.BIGINT().notNull())
                .column("update_time", DataTypes.TIMESTAMP_LTZ(9).notNull())
                .column("expiration_time", DataTypes.TIMESTAMP_LTZ(9).notNull())
                .build();
    }

    static List<RowData> rows(TableLoader loader) throws IOException {
        try (LanceLog log = LanceLog.of(loader)) {
            return log.consumers().stream().map(ConsumersTable::rowOf).toList();
        }
    }

    private static RowData rowOf(ConsumerPosition consumer) {
        return GenericRowData.of(
                StringData.fromString(consumer.id()),
                consumer.nextVersion(),
                TimestampData.fromInstant(consumer.updateTime()),
                TimestampData.fromInstant(consumer.expirationTime()));
    }
}
