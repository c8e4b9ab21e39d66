package dev.featuresink.lance.lookup;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.Threads;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncVectorSearchFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.jspecify.annotations.Nullable;

/**
 * Runs each search on a thread of its own, all on one open table and its cached index. Flink limits
 * how many run at once. Only Flink 2.2 and later can load this class.
 */
@Internal
public final class AsyncNearestSearch extends AsyncVectorSearchFunction {
    private static final long serialVersionUID = 1L;

    private final NearestSearch search;
    private transient @Nullable ExecutorService threads;

    public AsyncNearestSearch(NearestSearch search) {
        this.search = search;
    }

    @Override
    public void open(FunctionContext context) {
        threads = Executors.newCachedThreadPool(Threads.daemons("lance-search"));
    }

    @Override
    public CompletableFuture<Collection<RowData>> asyncVectorSearch(int topK, RowData query) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return search.vectorSearch(topK, query);
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                requireNonNull(threads));
    }

    @Override
    public void close() throws IOException {
        if (threads != null) {
            threads.shutdownNow();
        }
        search.close();
    }
}
