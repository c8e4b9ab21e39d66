package dev.featuresink.zarr.table;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * Makes {@code CREATE CATALOG ... WITH ('type' = 'zarr')}, which checks its options when opened.
 */
@Internal
public final class ZarrCatalogFactory implements CatalogFactory {
    @Override
    public String factoryIdentifier() {
        return "zarr";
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
        return new ZarrCatalog(context.getName(), options);
    }
}
