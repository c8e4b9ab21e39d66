package dev.featuresink.common.storage;

import java.io.IOException;
import java.io.Serializable;
import java.net.URL;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** A table's path with its {@code storage.*} options. It prints as the path alone. */
@Internal
public final class TableLocation implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Pattern URL =
            Pattern.compile("([A-Za-z][A-Za-z0-9+.-]*)://(.*)", Pattern.DOTALL);

    private final String root;
    private final @Nullable Service service;
    private final Map<String, String> options;

    private final boolean encodesPrefix;

    private TableLocation(String root, @Nullable Service service, Map<String, String> options) {
        this(root, service, options, true);
    }

    private TableLocation(
            String root,
            @Nullable Service service,
            Map<String, String> options,
            boolean encodesPrefix) {
        this.encodesPrefix = encodesPrefix;
        this.root = root;
        this.service = service;
        this.options = Map.copyOf(options);
    }

    /**
     * Checks a path and its options, which are named without {@code storage.}. A relative path is
     * taken from this process's working directory.
     */
    public static TableLocation of(String path, Map<String, String> storageOptions) {
        if (path.isBlank()) {
            throw new IllegalArgumentException(
                    "Option 'path' is empty. Name the table's directory.");
        }
        if (HttpStore.serves(path)) {
            throw new IllegalArgumentException(
                    "Option 'path' is an HTTP URL, which can only be read. Write to a local path"
                            + " or an object store, whose address goes into 'storage.endpoint'.");
        }
        Matcher url = URL.matcher(path);
        if (path.regionMatches(true, 0, "file:", 0, 5)) {
            return local(fromFileUrl(path), storageOptions);
        }
        if (!url.matches() && path.matches("(?is)(s3|az|gs):.*")) {
            throw new IllegalArgumentException(
                    "Option 'path' lacks the two slashes of a URL such as s3://bucket/table.");
        }
        return url.matches()
                ? remote(url.group(1).toLowerCase(Locale.ROOT), url.group(2), storageOptions)
                : local(path, storageOptions);
    }

    /** Like {@link #of}, for a table that is only read, which may be on a web server too. */
    public static TableLocation forReading(String path, Map<String, String> storageOptions) {
        return HttpStore.serves(path)
                ? new TableLocation(HttpStore.check(path, storageOptions), null, storageOptions)
                : of(path, storageOptions);
    }

    private static String fromFileUrl(String url) {
        String path = url.substring(5).replaceFirst("^//(localhost)?(?=/)", "");
        if (!path.startsWith("/") || path.startsWith("//")) {
            throw new IllegalArgumentException(
                    "Option 'path' is a file URL without an absolute path. Write"
                            + " file:///directory/table, or a plain path.");
        }
        return PercentEncoding.decode(path);
    }

    private static TableLocation local(String path, Map<String, String> options) {
        String expanded =
                path.startsWith("~/") ? System.getProperty("user.home") + path.substring(1) : path;
        String root;
        try {
            root = Path.of(expanded).toAbsolutePath().normalize().toString();
        } catch (InvalidPathException e) {
            throw new IllegalArgumentException(
                    "Option 'path' can't name a file here: %s. Letters beyond ASCII need a UTF-8 locale, such as LANG=C.UTF-8."
                            .formatted(e.getMessage()),
                    e);
        }
        if (!options.isEmpty()) {
            throw new IllegalArgumentException(
                    "The storage options %s have no effect on the local path %s. Remove them, or use an s3://, az:// or gs:// path."
                            .formatted(new TreeSet<>(options.keySet()), root));
        }
        return new TableLocation(root, null, options);
    }

    private static TableLocation remote(String scheme, String rest, Map<String, String> given) {
        Service service =
                Service.forScheme(scheme)
                        .orElseThrow(
                                () ->
                                        new IllegalArgumentException(
                                                "Option 'path' has the unknown scheme '%s'. Use a local path, file://, s3://, az:// or gs://."
                                                        .formatted(scheme)));
        String trimmed = rest.replaceAll("/+$", "");
        // The path is not quoted, as what is wrong with it may be a secret in it.
        if (!trimmed.matches("[\\w.-]+(/(?!\\.\\.?(/|$))[^/?#%\\\\\\p{Cntrl}]+)*")) {
            throw new IllegalArgumentException(
                    "Option 'path' must look like "
                            + scheme
                            + "://bucket/directory/table, without '?', '#', '%' or empty parts."
                            + " Credentials go into 'storage.*' options.");
        }
        Map<String, String> options = new TreeMap<>();
        given.forEach(
                (key, value) -> {
                    String name = service.canonicalName(key);
                    if (!SecretReferences.isReference(name, value)) {
                        Service.checkValue(name, value);
                    }
                    if (options.put(name, value) != null) {
                        throw new IllegalArgumentException(
                                "Option 'storage.%s' is set twice, under two spellings. Remove one."
                                        .formatted(name));
                    }
                });
        return new TableLocation(scheme + "://" + trimmed, service, options);
    }

    /**
     * The place that s3fs and xarray mean by this path. Lance percent-encodes a bucket's prefix.
     */
    public TableLocation spelledAsTyped() {
        return new TableLocation(root, service, options, false);
    }

    boolean encodesPrefix() {
        return encodesPrefix;
    }

    /** The directory, if the table is on a file system. */
    public Optional<Path> localPath() {
        return service == null && !HttpStore.serves(root)
                ? Optional.of(Path.of(root))
                : Optional.empty();
    }

    /** The directory above, unless this is a bucket or a file system's root. */
    public Optional<TableLocation> parent() {
        int slash = root.lastIndexOf('/');
        return slash <= 0 || root.charAt(slash - 1) == '/'
                ? Optional.empty()
                : Optional.of(
                        new TableLocation(
                                root.substring(0, slash), service, options, encodesPrefix));
    }

    /** The full name of a file of the table. */
    public String resolve(String key) {
        return root + "/" + key;
    }

    /** The options as Lance takes them. They hold secrets, so they must not be logged or kept. */
    public Map<String, String> resolveOptions() throws IOException {
        return service == null
                ? Map.of()
                : LanceSpelling.of(service, resolved(service), System.getenv());
    }

    private Map<String, String> resolved(Service remote) throws IOException {
        Map<String, String> values = new TreeMap<>();
        for (Map.Entry<String, String> option : options.entrySet()) {
            String value = SecretReferences.resolve(option.getKey(), option.getValue());
            Service.checkValue(option.getKey(), value);
            values.put(option.getKey(), value);
        }
        return remote.withDefaults(values, System.getenv());
    }

    public ObjectStore openStore() throws IOException {
        if (HttpStore.serves(root)) {
            return new HttpStore(root, Service.requestTimeout(options));
        }
        return service == null
                ? new LocalStore(Path.of(root))
                : new OpenDalStore(this, service, resolved(service));
    }

    /**
     * Words a native library's failure as "Can't {action} {path}: {reason}". The failure is not
     * kept as the cause, because servers echo credentials in their replies.
     */
    public IOException failure(String action, Throwable cause) {
        String reason = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        IOException error =
                new IOException(
                        "Can't %s %s: %s".formatted(action, root, Redaction.of(reason, options)));
        error.setStackTrace(cause.getStackTrace());
        return error;
    }

    @Override
    public String toString() {
        return root;
    }
}
