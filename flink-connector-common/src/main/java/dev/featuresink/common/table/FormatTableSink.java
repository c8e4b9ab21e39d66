package dev.featuresink.common.table;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.options.SinkBuilder;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.FactoryUtil;
import org.jspecify.annotations.Nullable;

/** Hands a SQL table's columns and options to a format's builder. */
final class FormatTableSink implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
    private final String connector;
    private final String tableName;
    private final ResolvedCatalogTable table;
    private final List<Option<?>> known;
    private final List<Option<?>> readOptions;
    private final Supplier<SinkBuilder<RowData, ?>> builders;
    private boolean overwrite;

    FormatTableSink(
            String connector,
            String tableName,
            ResolvedCatalogTable table,
            List<Option<?>> known,
            List<Option<?>> readOptions,
            Supplier<SinkBuilder<RowData, ?>> builders) {
        this.connector = connector;
        this.tableName = tableName;
        this.table = table;
        this.known = known;
        this.readOptions = readOptions;
        this.builders = builders;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        // Before the planner complains about updates or conflicts, which a key is meant to solve.
        refuseKeys();
        return ChangelogMode.insertOnly();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        refuseKeys();
        try {
            return provider();
        } catch (IllegalArgumentException | UnrecoverableException | UncheckedIOException e) {
            throw refusal(String.valueOf(e.getMessage()), e);
        }
    }

    private SinkV2Provider provider() {
        Map<String, String> texts = new TreeMap<>(table.getOptions());
        texts.remove(FactoryUtil.CONNECTOR.key());
        texts.remove(FactoryUtil.PROPERTY_VERSION.key());
        OptionValues options = new OptionValues(known);
        texts.forEach(options::set);
        texts.remove(CommonOptions.PARALLELISM.key());
        readOptions.forEach(option -> texts.remove(option.key()));

        SinkBuilder<RowData, ?> builder =
                builders.get()
                        .setOptions(texts)
                        .setSchema(table.getResolvedSchema().toPhysicalRowDataType());
        if (overwrite) {
            if (options.get(CommonOptions.WRITE_MODE) == WriteMode.CREATE) {
                throw refusal(
                        "INSERT OVERWRITE contradicts 'write.mode' = 'create'. Use INSERT INTO, or"
                                + " remove the option.",
                        null);
            }
            builder.setWriteMode(WriteMode.OVERWRITE);
        }
        return SinkV2Provider.of(
                builder.build(), options.find(CommonOptions.PARALLELISM).orElse(null));
    }

    private void refuseKeys() {
        if (table.getResolvedSchema().getPrimaryKey().isPresent()) {
            throw refusal(
                    "The sink only appends, so it can't keep a PRIMARY KEY unique. Remove the key.",
                    null);
        }
        if (table.isPartitioned()) {
            throw refusal(
                    "The format has no partitions. Remove PARTITIONED BY; the columns stay.", null);
        }
    }

    private ValidationException refusal(String reason, @Nullable Exception cause) {
        return new ValidationException(
                "Can't write to the %s table '%s'. %s".formatted(connector, tableName, reason),
                cause);
    }

    @Override
    public void applyOverwrite(boolean overwrite) {
        this.overwrite = overwrite;
    }

    /** Here only because Flink's own refusal of partitions names a Java interface, not a remedy. */
    @Override
    public void applyStaticPartition(Map<String, String> partition) {
        // A partitioned table is refused later: here a planner rule would bury the message.
    }

    @Override
    public DynamicTableSink copy() {
        FormatTableSink copy =
                new FormatTableSink(connector, tableName, table, known, readOptions, builders);
        copy.overwrite = overwrite;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return connector;
    }
}
