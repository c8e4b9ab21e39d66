package dev.featuresink.common.table;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * Makes a catalog, which checks its options when it is opened. A factory that throws would make
 * Flink print them all.
 */
@Internal
public abstract class DirectoryCatalogFactory implements CatalogFactory {
    private final String identifier;
    private final BiFunction<String, Map<String, String>, Catalog> byNameAndOptions;

    protected DirectoryCatalogFactory(
            String identifier, BiFunction<String, Map<String, String>, Catalog> byNameAndOptions) {
        this.identifier = identifier;
        this.byNameAndOptions = byNameAndOptions;
    }

    @Override
    public String factoryIdentifier() {
        return identifier;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public Catalog createCatalog(Context context) {
        Map<String, String> options = new TreeMap<>(context.getOptions());
        options.remove("type");
        options.remove(FactoryUtil.PROPERTY_VERSION.key());
        return byNameAndOptions.apply(context.getName(), options);
    }
}
