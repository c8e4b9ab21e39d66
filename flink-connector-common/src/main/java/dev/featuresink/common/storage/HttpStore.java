package dev.featuresink.common.storage;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Files on a web server, which can be read by name, but neither listed nor written. */
final class HttpStore implements ObjectStore {
    private static final int PARTIAL = HttpURLConnection.HTTP_PARTIAL;

    private final String root;
    private final int timeoutMillis;

    HttpStore(String root, Duration timeout) {
        this.root = root;
        this.timeoutMillis = (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE);
    }

    static boolean serves(String path) {
        return path.matches("(?is)https?://.*");
    }

    /** Checks a URL and its options, and returns it without a final slash. */
    static String check(String url, Map<String, String> options) {
        String trimmed = url.replaceAll("/+$", "").replace(" ", "%20");
        // The URL is not quoted, as what is wrong with it may be a secret in it.
        if (!trimmed.matches(
                "\\w+://[\\w.:\\[\\]-]+(/([\\w.~!$&'()*+,;=:@-]|%\\p{XDigit}{2})+)*")) {
            throw new IllegalArgumentException(
                    "Option 'path' must look like https://host/directory, percent-encoded, without"
                            + " credentials, '?' or '#'.");
        }
        options.forEach(
                (name, value) -> {
                    if (!name.equals("timeout")) {
                        throw new IllegalArgumentException(
                                "Option 'storage.%s' has no effect on an HTTP path, which takes only 'storage.timeout'."
                                        .formatted(name));
                    }
                    Service.checkValue(name, value);
                });
        return trimmed;
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        return readAtMost(key, Integer.MAX_VALUE - 16);
    }

    @Override
    public Optional<byte[]> readAtMost(String key, int maxBytes) throws IOException {
        return request(
                "GET",
                key,
                null,
                reply -> {
                    long length = reply.getContentLengthLong();
                    if (length > maxBytes) {
                        throw new FileTooLargeException(key, maxBytes);
                    }
                    byte[] content = body(reply, 0, maxBytes + 1);
                    if (content.length > maxBytes) {
                        throw new FileTooLargeException(key, maxBytes);
                    }
                    return whole(content, Math.max(length, content.length));
                });
    }

    @Override
    public Optional<byte[]> readRange(String key, long offset, int length) throws IOException {
        String range = "bytes=" + offset + "-" + (offset + length - 1);
        // A server that doesn't know ranges sends the whole file.
        return request(
                "GET",
                key,
                range,
                reply ->
                        whole(
                                body(
                                        reply,
                                        reply.getResponseCode() == PARTIAL ? 0 : offset,
                                        length),
                                length));
    }

    private static byte[] body(HttpURLConnection reply, long skip, int most) throws IOException {
        try (InputStream body = reply.getInputStream()) {
            body.skipNBytes(skip);
            return body.readNBytes(most);
        }
    }

    private static byte[] whole(byte[] content, long length) throws IOException {
        if (content.length != length) {
            throw new IOException(
                    "the reply ends after %d of %d bytes".formatted(content.length, length));
        }
        return content;
    }

    @Override
    public Map<String, Long> sizes(Collection<String> keys) throws IOException {
        Map<String, Long> sizes = new HashMap<>();
        for (String key : keys) {
            request("HEAD", key, null, HttpStore::size).ifPresent(size -> sizes.put(key, size));
        }
        return sizes;
    }

    private static long size(HttpURLConnection reply) throws IOException {
        if (reply.getContentLengthLong() < 0) {
            throw new IOException("the server doesn't tell the file's size");
        }
        return reply.getContentLengthLong();
    }

    private <T> Optional<T> request(
            String method, String key, @Nullable String range, ReplyReader<T> reader)
            throws IOException {
        String path = URLEncoder.encode(key, StandardCharsets.UTF_8);
        URI uri = URI.create(root + "/" + path.replace("+", "%20").replace("%2F", "/"));
        HttpURLConnection reply = (HttpURLConnection) uri.toURL().openConnection();
        reply.setConnectTimeout(timeoutMillis);
        reply.setReadTimeout(timeoutMillis);
        reply.setRequestMethod(method);
        reply.setRequestProperty("Accept", "*/*");
        if (range != null) {
            reply.setRequestProperty("Range", range);
        }
        try {
            int status = reply.getResponseCode();
            if (status == HttpURLConnection.HTTP_OK || status == PARTIAL) {
                return Optional.of(reader.read(reply));
            }
            if (status != HttpURLConnection.HTTP_NOT_FOUND) {
                throw new IOException("the server answered with status " + status);
            }
            reply.disconnect();
            return Optional.empty();
        } catch (IOException e) {
            reply.disconnect();
            throw e instanceof FileTooLargeException
                    ? e
                    : new IOException("Can't read %s: %s".formatted(uri, e), e);
        }
    }

    @Override
    public List<String> list(String directory, String namePrefix) throws IOException {
        return listDirectories(directory);
    }

    @Override
    public List<String> listDirectories(String directory) throws IOException {
        throw new IOException("Can't list %s: HTTP has no listings.".formatted(root));
    }

    @Override
    public void put(String key, byte[] content) {
        throw readOnly();
    }

    @Override
    public boolean putIfAbsent(String key, byte[] content) {
        throw readOnly();
    }

    @Override
    public Set<String> move(Map<String, String> sourcesToTargets) throws IOException {
        throw readOnly();
    }

    @Override
    public void delete(Collection<String> keys) {
        throw readOnly();
    }

    private UnsupportedOperationException readOnly() {
        return new UnsupportedOperationException(root + " can only be read.");
    }

    @Override
    public void close() {}

    private interface ReplyReader<T> {
        T read(HttpURLConnection reply) throws IOException;
    }
}
