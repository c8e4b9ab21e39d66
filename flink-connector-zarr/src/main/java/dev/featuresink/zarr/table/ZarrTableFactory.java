package dev.featuresink.zarr.table;

import dev.featuresink.common.table.FormatTableFactory;
import org.apache.flink.annotation.Internal;
import dev.featuresink.zarr.ZarrSink;
import dev.featuresink.zarr.ZarrSinkOptions;

/** Serves {@code 'connector' = 'zarr'}. */
@Internal
public final class ZarrTableFactory extends FormatTableFactory {
    public ZarrTableFactory() {
        super("zarr", ZarrSinkOptions.ALL, ZarrSink::builder);
    }
}
