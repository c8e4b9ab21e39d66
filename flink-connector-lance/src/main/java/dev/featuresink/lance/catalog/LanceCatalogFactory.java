package dev.featuresink.lance.catalog;

import dev.featuresink.common.table.DirectoryCatalogFactory;
import org.apache.flink.annotation.Internal;

/** Serves {@code CREATE CATALOG ... WITH ('type' = 'lance')}. */
@Internal
public final class LanceCatalogFactory extends DirectoryCatalogFactory {
    public LanceCatalogFactory() {
        super(
                "lance",
                (name, options) -> new LanceCatalog(name, () -> new DirectoryWarehouse(options)));
    }
}
