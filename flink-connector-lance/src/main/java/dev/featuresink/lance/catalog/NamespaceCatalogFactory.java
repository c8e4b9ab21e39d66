package dev.featuresink.lance.catalog;

import dev.featuresink.common.table.DirectoryCatalogFactory;
import org.apache.flink.annotation.Internal;

/** Serves {@code CREATE CATALOG ... WITH ('type' = 'lance-namespace')}. */
@Internal
public final class NamespaceCatalogFactory extends DirectoryCatalogFactory {
    public NamespaceCatalogFactory() {
        super(
                "lance-namespace",
                (name, options) -> new LanceCatalog(name, () -> new NamespaceWarehouse(options)));
    }
}
