package dev.featuresink.common.table;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.SinkBuilder;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/**
 * The SQL factory of one format. It checks nothing: when a factory throws, Flink prints all of the
 * table's options, and hides only some of the secret ones. The checks come later in planning.
 */
@Internal
public abstract class FormatTableFactory
        implements DynamicTableSinkFactory, DynamicTableSourceFactory {
    private final String identifier;
    private final List<Option<?>> options;
    private final List<Option<?>> readOptions;
    private final Supplier<SinkBuilder<RowData, ?>> builders;

    protected FormatTableFactory(
            String identifier,
            List<Option<?>> options,
            Supplier<SinkBuilder<RowData, ?>> builders) {
        this(identifier, options, List.of(), builders);
    }

    /** {@code readOptions} are those among {@code options} that only a source uses. */
    protected FormatTableFactory(
            String identifier,
            List<Option<?>> options,
            List<Option<?>> readOptions,
            Supplier<SinkBuilder<RowData, ?>> builders) {
        this.readOptions = readOptions;
        this.identifier = identifier;
        this.options = options;
        this.builders = builders;
    }

    @Override
    public String factoryIdentifier() {
        return identifier;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(describe(CommonOptions.PATH));
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return options.stream()
                .filter(option -> !option.equals(CommonOptions.PATH))
                .map(FormatTableFactory::describe)
                .collect(Collectors.toSet());
    }

    private static ConfigOption<?> describe(Option<?> option) {
        return ConfigOptions.key(option.key())
                .stringType()
                .defaultValue(option.defaultValue())
                .withDescription(option.description());
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new FormatTableSink(
                identifier,
                context.getObjectIdentifier().asSummaryString(),
                context.getCatalogTable(),
                options,
                readOptions,
                builders);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return new RefusedRead(identifier);
    }

    /** Flink's own refusal to read from a sink would print the table's options. */
    private record RefusedRead(String connector) implements ScanTableSource {
        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            throw new ValidationException(
                    "The '%s' connector only writes. Read the table with the format's own libraries."
                            .formatted(connector));
        }

        @Override
        public DynamicTableSource copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return connector;
        }
    }
}
