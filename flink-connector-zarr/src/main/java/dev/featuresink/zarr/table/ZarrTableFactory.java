package dev.featuresink.zarr.table;

import dev.featuresink.common.options.Option;
import dev.featuresink.common.table.FormatTableFactory;
import dev.featuresink.zarr.ZarrSinkOptions;
import dev.featuresink.zarr.ZarrSourceOptions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;

/** Serves {@code 'connector' = 'zarr'}. */
@Internal
public final class ZarrTableFactory extends FormatTableFactory {
    private static final List<Option<?>> OPTIONS =
            Stream.concat(ZarrSinkOptions.ALL.stream(), ZarrSourceOptions.OWN.stream()).toList();

    public ZarrTableFactory() {
        super("zarr", OPTIONS);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new ZarrTableSink(tableOf(context));
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return ZarrTableSource.of(tableOf(context));
    }
}
