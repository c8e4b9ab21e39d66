package dev.featuresink.lance.table;

import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingAsyncLookupProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.LookupCache;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.LookupFunction;

/**
 * Offers Flink both kinds of lookup. It takes the asynchronous one, unless a hint, a compiled plan
 * or the join's input demands the other.
 *
 * <p>A table offers both only with {@code lookup.async}. The asynchronous operator doesn't chain to
 * every source, so as a default it would change the operator ids in existing savepoints.
 */
final class LookupProviders {
    private LookupProviders() {}

    record Uncached(LookupFunction sync, AsyncLookupFunction async)
            implements LookupFunctionProvider, AsyncLookupFunctionProvider {
        @Override
        public LookupFunction createLookupFunction() {
            return sync;
        }

        @Override
        public AsyncLookupFunction createAsyncLookupFunction() {
            return async;
        }
    }

    record Cached(LookupFunction sync, AsyncLookupFunction async, LookupCache cache)
            implements PartialCachingLookupProvider, PartialCachingAsyncLookupProvider {
        @Override
        public LookupFunction createLookupFunction() {
            return sync;
        }

        @Override
        public AsyncLookupFunction createAsyncLookupFunction() {
            return async;
        }

        @Override
        public LookupCache getCache() {
            return cache;
        }
    }
}
