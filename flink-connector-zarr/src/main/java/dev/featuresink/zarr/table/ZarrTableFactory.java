package dev.featuresink.zarr.table;

import dev.featuresink.common.table.FormatTableFactory;
import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSinkOptions;
import org.apache.flink.annotation.Internal;

/** Serves {@code 'connector' = 'zarr'}. */
@Internal
public final class ZarrTableFactory extends FormatTableFactory {
    public ZarrTableFactory() {
        super("zarr", ZarrSinkOptions.ALL, ZarrSink::builder);
    }
}
