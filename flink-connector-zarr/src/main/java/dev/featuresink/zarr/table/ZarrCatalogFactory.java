package dev.featuresink.zarr.table;

import dev.featuresink.common.table.DirectoryCatalogFactory;
import org.apache.flink.annotation.Internal;

/** Serves {@code CREATE CATALOG ... WITH ('type' = 'zarr')}. */
@Internal
public final class ZarrCatalogFactory extends DirectoryCatalogFactory {
    public ZarrCatalogFactory() {
        super("zarr", ZarrCatalog::new);
    }
}
