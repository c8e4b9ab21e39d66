package dev.featuresink.lance.log;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A table's surviving versions, read from their manifests.
 *
 * <p>The SDK's {@code readTransaction} is not used: it throws on the compaction of an indexed
 * table, and aborts the JVM on an operation that it has no Java class for, such as a clone.
 */
final class Versions {
    private static final String DIRECTORY = "_versions";
    private static final Pattern NAME = Pattern.compile("(\\d{1,20})\\.manifest");
    private static final int INVERTED_DIGITS = 20;

    private final TableLocation location;
    private final ObjectStore store;

    Versions(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
    }

    /** Lists them all, which takes time in a long history. */
    NavigableSet<Long> list() throws IOException {
        NavigableSet<Long> versions = new TreeSet<>();
        for (String file : store.list(DIRECTORY, "")) {
            Matcher name = NAME.matcher(file);
            if (name.matches()) {
                long number = Long.parseUnsignedLong(name.group(1));
                versions.add(name.group(1).length() == INVERTED_DIGITS ? ~number : number);
            }
        }
        return versions;
    }

    Optional<Manifest> manifest(long version) throws IOException {
        // Newer tables invert the number, so that the latest version is listed first.
        for (String number : List.of(Long.toUnsignedString(~version), Long.toString(version))) {
            String key = DIRECTORY + "/" + number + ".manifest";
            Optional<byte[]> content = store.read(key);
            if (content.isPresent()) {
                try {
                    return Optional.of(new Manifest(content.get()));
                } catch (IOException e) {
                    throw location.failure("read " + key + " of", e);
                }
            }
        }
        return Optional.empty();
    }

    /** Whether the next version is missing, and no tag can have kept this one through a clean-up. */
boolean isLastOfItsRun(long version) throws IOException {
    return manifest(version + 1).isEmpty() && store.list("_refs/tags", "").isEmpty();
}

/** The transaction that made a version, unless a clean-up has erased it. */
    Optional<TransactionInfo> transaction(long version) throws IOException {
        Optional<Manifest> manifest = manifest(version);
        return manifest.isEmpty() ? Optional.empty() : manifest.get().transaction(store);
    }
}
