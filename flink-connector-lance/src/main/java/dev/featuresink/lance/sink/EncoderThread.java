package dev.featuresink.lance.sink;

import dev.featuresink.common.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** Runs one call into Lance at a time, while the task's thread converts the next rows. */
final class EncoderThread implements Closeable {
    private final ExecutorService thread =
            Executors.newSingleThreadExecutor(Threads.daemons("lance-encoder"));
    private @Nullable CompletableFuture<Void> running;

    /** The last call must have been awaited. */
    void start(ThrowingRunnable<IOException> call) {
        running =
                CompletableFuture.runAsync(
                        () -> {
                            try {
                                call.run();
                            } catch (IOException e) {
                                throw new CompletionException(e);
                            }
                        },
                        thread);
    }

    /**
     * Waits for the call, and throws its failure. An interrupt doesn't end the wait: the caller
     * would free memory that native code is reading.
     */
    void await() throws IOException {
        CompletableFuture<Void> call = running;
        running = null;
        if (call != null) {
            try {
                call.join();
            } catch (CompletionException e) {
                ExceptionUtils.rethrowIOException(ExceptionUtils.stripCompletionException(e));
            }
        }
    }

    @Override
    public void close() throws IOException {
        thread.shutdown();
        await();
    }
}
