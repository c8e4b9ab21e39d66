package dev.featuresink.common.table;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/**
 * The SQL factory of one format. It must check nothing: when a factory throws, Flink prints all of
 * the table's options, and hides only some of the secret ones. The checks come later in planning.
 */
@Internal
public abstract class FormatTableFactory
        implements DynamicTableSinkFactory, DynamicTableSourceFactory {
    private final String identifier;
    private final List<Option<?>> options;

    protected FormatTableFactory(String identifier, List<Option<?>> options) {
        this.identifier = identifier;
        this.options = options;
    }

    protected final SqlTable tableOf(Context context) {
        return new SqlTable(
                identifier,
                context.getObjectIdentifier().asSummaryString(),
                context.getCatalogTable(),
                options,
                context.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                        == RuntimeExecutionMode.BATCH);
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
}
