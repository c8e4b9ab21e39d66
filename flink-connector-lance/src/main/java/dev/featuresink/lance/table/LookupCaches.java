package dev.featuresink.lance.table;

import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.options.ValueType;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.lookup.AsyncKeyLookup;
import dev.featuresink.lance.lookup.HeapInput;
import dev.featuresink.lance.lookup.KeyLookup;
import dev.featuresink.lance.lookup.RefreshPolicy;
import dev.featuresink.lance.source.Scan;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.lookup.FullCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.connector.source.lookup.PartialCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.DefaultLookupCache;
import org.apache.flink.table.connector.source.lookup.cache.trigger.PeriodicCacheReloadTrigger;
import org.apache.flink.table.connector.source.lookup.cache.trigger.TimedCacheReloadTrigger;
import org.apache.flink.table.types.logical.RowType;

/** Flink's standard options for caching lookups. */
final class LookupCaches {
    private static final List<ConfigOption<?>> STANDARD =
            List.of(
                    LookupOptions.CACHE_TYPE,
                    LookupOptions.PARTIAL_CACHE_MAX_ROWS,
                    LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_WRITE,
                    LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_ACCESS,
                    LookupOptions.PARTIAL_CACHE_CACHE_MISSING_KEY,
                    LookupOptions.FULL_CACHE_RELOAD_STRATEGY,
                    LookupOptions.FULL_CACHE_PERIODIC_RELOAD_INTERVAL,
                    LookupOptions.FULL_CACHE_PERIODIC_RELOAD_SCHEDULE_MODE,
                    LookupOptions.FULL_CACHE_TIMED_RELOAD_ISO_TIME,
                    LookupOptions.FULL_CACHE_TIMED_RELOAD_INTERVAL_IN_DAYS);

    static final List<Option<?>> OPTIONS =
            STANDARD.stream().<Option<?>>map(LookupCaches::declare).toList();

    private LookupCaches() {}

    private static Option<Object> declare(ConfigOption<?> standard) {
        String key = standard.key();
        return Option.of(
                key,
                new ValueType<Object>(
                        "a value that Flink takes for it",
                        text ->
                                Optional.of(
                                        Configuration.fromMap(Map.of(key, text)).get(standard))),
                "One of Flink's standard options for caching lookups.");
    }

    static LookupTableSource.LookupRuntimeProvider provider(
            OptionValues options, Scan scan, RowType keys) {
        Configuration config = Configuration.fromMap(options.textsOf(OPTIONS));
        RefreshPolicy refreshPolicy = LanceSourceOptions.refreshPolicy(options);
        LookupOptions.LookupCacheType cache = config.get(LookupOptions.CACHE_TYPE);
        String ownPrefix = "lookup." + cache.name().toLowerCase(Locale.ROOT) + "-cache.";
        for (String key : config.keySet()) {
            if (!key.equals(LookupOptions.CACHE_TYPE.key()) && !key.startsWith(ownPrefix)) {
                throw new IllegalArgumentException(
                        "Option '%s' has no effect while 'lookup.cache' is %s. Change one of them."
                                .formatted(key, cache));
            }
        }
        boolean async = options.get(LanceSourceOptions.ASYNC);
        if (async && cache == LookupOptions.LookupCacheType.FULL) {
            throw new IllegalArgumentException(
                    "Option 'lookup.async' has no effect on a lookup join while 'lookup.cache' is"
                            + " FULL. Change one of them.");
        }
        KeyLookup single = new KeyLookup(scan, refreshPolicy, keys);
        AsyncKeyLookup batched = new AsyncKeyLookup(scan, refreshPolicy, keys);
        return switch (cache) {
            case NONE ->
                    async
                            ? new LookupProviders.Uncached(single, batched)
                            : LookupFunctionProvider.of(single);
            case PARTIAL ->
                    async
                            ? new LookupProviders.Cached(
                                    single, batched, DefaultLookupCache.fromConfig(config))
                            : PartialCachingLookupProvider.of(
                                    single, DefaultLookupCache.fromConfig(config));
            case FULL ->
                    FullCachingLookupProvider.of(
                            InputFormatProvider.of(HeapInput.of(scan, refreshPolicy)),
                            config.get(LookupOptions.FULL_CACHE_RELOAD_STRATEGY)
                                            == LookupOptions.ReloadStrategy.PERIODIC
                                    ? PeriodicCacheReloadTrigger.fromConfig(config)
                                    : TimedCacheReloadTrigger.fromConfig(config));
        };
    }
}
