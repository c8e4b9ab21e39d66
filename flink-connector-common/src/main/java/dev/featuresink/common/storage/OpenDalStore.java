package dev.featuresink.common.storage;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.opendal.Entry;
import org.apache.opendal.ListOptions;
import org.apache.opendal.Metadata;
import org.apache.opendal.OpenDALException;
import org.apache.opendal.OpenDALException.Code;
import org.apache.opendal.Operator;
import org.apache.opendal.WriteOptions;

/**
 * An object store, through Apache OpenDAL.
 *
 * <p>OpenDAL's blocking calls have no time-out and ignore interrupts, so they run on a pool that
 * the caller can walk away from. The native client is freed only after the last of them returns.
 */
final class OpenDalStore implements ObjectStore {
    private static final int PARALLEL_REQUESTS = 16;
    private static final int SENDS = 4;
    private static final long PAUSE_STEP_MILLIS = 150;

    /**
     * S3 asks to repeat a request after 500, 503 and the 409 of two conditional writes that meet,
     * which OpenDAL reports as a condition that doesn't hold. A server may also close a pooled
     * connection, as MinIO does after refusing a conditional write.
     */
    private static final Pattern PASSING_FAULT =
            Pattern.compile("status: 50[03]|ConditionalRequestConflict|\\(SendRequest\\)");

    private final TableLocation location;
    private final Operator operator;
    private final Duration timeout;
    private final boolean hasOwnCredentials;
    private final ThreadPoolExecutor pool;

    OpenDalStore(TableLocation location, Service service, Map<String, String> options)
            throws IOException {
        this.location = location;
        this.timeout = Service.requestTimeout(options);
        this.hasOwnCredentials = service.hasCredentials(options);
        try {
            operator =
                    Operator.of(service.openDalScheme(), service.openDalConfig(location, options));
        } catch (OpenDALException e) {
            throw translate("open", e);
        }
        pool =
                new ThreadPoolExecutor(
                        PARALLEL_REQUESTS,
                        PARALLEL_REQUESTS,
                        10,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        Threads.daemons("featuresink-storage")) {
                    @Override
                    protected void terminated() {
                        operator.close();
                    }
                };
        pool.allowCoreThreadTimeOut(true);
    }

    @Override
    public List<String> list(String directory, String namePrefix) throws IOException {
        String parent = directory + "/";
        // Only a recursive listing hands the prefix to the server.
        ListOptions options = ListOptions.builder().recursive(true).build();
        return call("list " + parent + " of", () -> operator.list(parent + namePrefix, options))
                .stream()
                .map(Entry::getPath)
                .map(path -> path.substring(parent.length()))
                .filter(name -> !name.isEmpty() && !name.contains("/"))
                .toList();
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        return call("read " + key + " of", () -> unless(Code.NotFound, () -> operator.read(key)));
    }

    @Override
    public Optional<byte[]> readAtMost(String key, int maxBytes) throws IOException {
        Long size = sizes(List.of(key)).get(key);
        if (size != null && size > maxBytes) {
            throw new FileTooLargeException(key, maxBytes);
        }
        return size == null ? Optional.empty() : read(key);
    }

    @Override
    public Optional<byte[]> readRange(String key, long offset, int length) throws IOException {
        Optional<byte[]> range =
                call(
                        "read " + key + " of",
                        () -> unless(Code.NotFound, () -> operator.read(key, offset, length)));
        if (range.isPresent() && range.get().length != length) {
            throw new IOException(
                    "%s ends before byte %d.".formatted(location.resolve(key), offset + length));
        }
        return range;
    }

    @Override
    public List<String> listDirectories(String directory) throws IOException {
        String parent = directory.isEmpty() ? "" : directory + "/";
        return call("list " + parent + " of", () -> operator.list(directory + "/")).stream()
                .map(Entry::getPath)
                .filter(path -> path.endsWith("/") && path.length() > parent.length() + 1)
                .map(path -> path.substring(parent.length(), path.length() - 1))
                .toList();
    }

    @Override
    public Map<String, Long> sizes(Collection<String> keys) throws IOException {
        Map<String, Long> sizes = new ConcurrentHashMap<>();
        forEach(
                "find files of",
                keys,
                key ->
                        unless(Code.NotFound, () -> operator.stat(key))
                                .ifPresent(found -> sizes.put(key, found.getContentLength())));
        Optional<String> absent = keys.stream().filter(key -> !sizes.containsKey(key)).findAny();
        if (absent.isPresent()) {
            // Only the reply to a read tells a missing bucket from a missing file.
            read(absent.get());
        }
        return sizes;
    }

    @Override
    public Optional<Instant> modified(String key) throws IOException {
        return stat(key)
                .map(
                        found ->
                                requireNonNull(
                                        found.getLastModified(),
                                        "The object store gives no times."));
    }

    private Optional<Metadata> stat(String key) throws IOException {
        return call("find " + key + " of", () -> unless(Code.NotFound, () -> operator.stat(key)));
    }

    @Override
    public void put(String key, byte[] content) throws IOException {
        forEach("write " + key + " of", List.of(key), each -> operator.write(each, content));
    }

    @Override
    public boolean putIfAbsent(String key, byte[] content) throws IOException {
        WriteOptions absent = WriteOptions.builder().ifNotExists(true).build();
        return call("write " + key + " of", () -> putIf(key, content, absent));
    }

    @Override
    public boolean putIfUnchanged(String key, byte[] content, String tag) throws IOException {
        WriteOptions unchanged = WriteOptions.builder().ifMatch(tag).build();
        // S3 answers If-Match on a missing file with 404.
        return call(
                        "write " + key + " of",
                        () -> unless(Code.NotFound, () -> putIf(key, content, unchanged)))
                .orElse(false);
    }

    @Override
    public Optional<String> tag(String key) throws IOException {
        return stat(key)
                .map(found -> requireNonNull(found.getEtag(), "The object store gives no ETags."));
    }

    @Override
    public Set<String> move(Map<String, String> sourcesToTargets) throws IOException {
        Set<String> missing = ConcurrentHashMap.newKeySet();
        forEach(
                "move files of",
                sourcesToTargets.keySet(),
                source -> {
                    Supplier<String> copy =
                            () -> {
                                operator.copy(source, sourcesToTargets.get(source));
                                return source;
                            };
                    unless(Code.NotFound, copy)
                            .ifPresentOrElse(operator::delete, () -> missing.add(source));
                });
        return missing;
    }

    private boolean putIf(String key, byte[] content, WriteOptions condition) {
        Supplier<String> create =
                () -> {
                    operator.write(key, content, condition);
                    return key;
                };
        return unless(Code.ConditionNotMatch, create).isPresent();
    }

    @Override
    public void delete(Collection<String> keys) throws IOException {
        forEach("delete files of", keys, operator::delete);
    }

    private static <T> Optional<T> unless(Code expected, Supplier<T> request) {
        try {
            return Optional.of(request.get());
        } catch (OpenDALException e) {
            if (e.getCode() == expected && !isPassing(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private <T> T call(String action, Callable<T> request) throws IOException {
        return await(action, pool.submit(() -> resending(request)));
    }

    private static boolean isPassing(OpenDALException failure) {
        return PASSING_FAULT.matcher(String.valueOf(failure.getMessage())).find();
    }

    private static <T> T resending(Callable<T> request) throws Exception {
        for (int tries = 1; ; tries++) {
            try {
                return request.call();
            } catch (OpenDALException e) {
                if (tries == SENDS || !isPassing(e)) {
                    throw e;
                }
            }
            Thread.sleep(PAUSE_STEP_MILLIS * (tries - 1));
        }
    }

    private void forEach(String action, Collection<String> keys, Consumer<String> request)
            throws IOException {
        List<Future<?>> replies = new ArrayList<>();
        keys.forEach(
                key ->
                        replies.add(
                                pool.submit(
                                        () ->
                                                resending(
                                                        Executors.callable(
                                                                () -> request.accept(key))))));
        try {
            for (Future<?> reply : replies) {
                await(action, reply);
            }
        } finally {
            replies.forEach(reply -> reply.cancel(false));
        }
    }

    private <T> T await(String action, Future<T> reply) throws IOException {
        try {
            return reply.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw translate(action, requireNonNull(e.getCause()));
        } catch (TimeoutException e) {
            throw new UnreachableException(
                    "Can't %s %s: no answer in %d ms. Check 'storage.endpoint', or raise 'storage.timeout'."
                            .formatted(action, location, timeout.toMillis()));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for " + location);
        }
    }

    private IOException translate(String action, Throwable failure) {
        IOException error = location.failure(action, failure);
        String message = String.valueOf(error.getMessage());
        Code code = failure instanceof OpenDALException e ? e.getCode() : Code.Unexpected;
        boolean refused = code == Code.PermissionDenied || code == Code.ConfigInvalid;
        if (refused && hasOwnCredentials) {
            return new IOException(message + " Check the bucket and the 'storage.*' credentials.");
        }
        // Credentials that come from the environment differ between the client and the cluster.
        boolean noAnswer = code == Code.Unexpected && !message.contains("status: ");
        return refused || noAnswer ? new UnreachableException(message) : error;
    }

    @Override
    public void close() {
        pool.shutdownNow();
    }
}
