package dev.featuresink.lance.lookup;

import static java.util.Objects.requireNonNull;

import dev.featuresink.lance.source.Scan;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the keys that wait, and looks them up together on a thread of its own. Flink's capacity
 * for asynchronous lookups decides how many keys can wait.
 */
@Internal
public final class AsyncKeyLookup extends AsyncLookupFunction {
    private static final long serialVersionUID = 1L;

    private final Scan scan;
    private final RefreshPolicy refreshPolicy;
    private final RowType keys;
    private transient @Nullable KeyBatcher batcher;

    public AsyncKeyLookup(Scan scan, RefreshPolicy refreshPolicy, RowType keys) {
        this.scan = scan;
        this.refreshPolicy = refreshPolicy;
        this.keys = keys;
    }

    @Override
    public void open(FunctionContext context) {
        batcher = new KeyBatcher(scan, refreshPolicy, keys);
        batcher.start();
    }

    @Override
    public CompletableFuture<Collection<RowData>> asyncLookup(RowData key) {
        return requireNonNull(batcher).submit(key);
    }

    @Override
    public void close() throws IOException {
        if (batcher != null) {
            batcher.close();
        }
    }
}
