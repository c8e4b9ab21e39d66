package dev.featuresink.lance.table;

import dev.featuresink.common.table.FormatTableFactory;
import dev.featuresink.lance.LanceOptions;
import dev.featuresink.lance.LanceSink;
import org.apache.flink.annotation.Internal;

/** Serves {@code 'connector' = 'lance'}. */
@Internal
public final class LanceTableFactory extends FormatTableFactory {
    public LanceTableFactory() {
        super("lance", LanceOptions.ALL, LanceSink::builder);
    }
}
