package dev.featuresink.lance.table;

import dev.featuresink.common.options.Option;
import dev.featuresink.common.table.FormatTableFactory;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.LanceOptions;
import dev.featuresink.lance.LanceSourceOptions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;

/** Serves {@code 'connector' = 'lance'}. */
@Internal
public class LanceTableFactory extends FormatTableFactory {
    /** Every option of a table. */
    public static final List<Option<?>> OPTIONS =
            Stream.of(LanceOptions.ALL, LanceSourceOptions.OWN, LookupCaches.OPTIONS)
                    .flatMap(List::stream)
                    .toList();

    public LanceTableFactory() {
        super("lance", OPTIONS);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        return new LanceTableSink(tableOf(context));
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return sourceOf(tableOf(context));
    }

    protected static DynamicTableSource sourceOf(SqlTable table) {
        return LanceTableSource.of(table);
    }
}
