package dev.featuresink.lance.log;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * A table's surviving versions, read from their manifests.
 *
 * <p>The SDK's {@code readTransaction} is not used: it throws on the compaction of an indexed
 * table, and aborts the JVM on an operation that it has no Java class for, such as a clone.
 */
@Internal
public final class Versions {

    private static final Pattern NAME = Pattern.compile("(\\d{1,20})\\.manifest");
    private static final int INVERTED_DIGITS = 20;

    private final TableLocation location;
    private final ObjectStore store;

    public Versions(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
    }

    /** Fails at once for storage that is out of reach, where Lance would retry for minutes. */
    public void checkReachable() throws IOException {
        store.list(Directory.VERSIONS.path(), "latest");
    }

    /** Whether the table has branches, whose versions may refer to its files. */
    public boolean hasBranches() throws IOException {
        return !store.list(Directory.BRANCHES.path(), "").isEmpty();
    }

    /** Lists them all, which takes time in a long history. */
    public NavigableSet<Long> list() throws IOException {
        NavigableSet<Long> versions = new TreeSet<>();
        for (String file : store.list(Directory.VERSIONS.path(), "")) {
            Matcher name = NAME.matcher(file);
            if (name.matches()) {
                long number = Long.parseUnsignedLong(name.group(1));
                versions.add(name.group(1).length() == INVERTED_DIGITS ? ~number : number);
            }
        }
        return versions;
    }

    /** The two keys that a manifest can have. A table uses only one kind. */
    static List<String> keysOf(long version) {
        // Newer tables invert the number, so that the latest version is listed first.
        return Stream.of(Long.toUnsignedString(~version), Long.toString(version))
                .map(number -> Directory.VERSIONS.key(number + ".manifest"))
                .toList();
    }

    public Optional<Manifest> manifest(long version) throws IOException {
        for (String key : keysOf(version)) {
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

    /** Deletes manifests, and nothing that they refer to. */
    public void delete(Collection<Long> versions) throws IOException {
        store.delete(versions.stream().flatMap(version -> keysOf(version).stream()).toList());
    }

    /**
     * Whether the next version is missing, and no tag can have kept this one through a clean-up.
     */
    boolean isLastOfItsRun(long version) throws IOException {
        return manifest(version + 1).isEmpty() && store.list(Directory.TAGS.path(), "").isEmpty();
    }

    /** The transaction that made a version, unless a clean-up has erased it. */
    Optional<TransactionInfo> transaction(long version) throws IOException {
        Optional<Manifest> manifest = manifest(version);
        return manifest.isEmpty() ? Optional.empty() : transactionOf(manifest.get());
    }

    public Optional<TransactionInfo> transactionOf(Manifest manifest) throws IOException {
        return manifest.transaction(store);
    }

    /** The version of each tag, by name. Tags of branches are left out. */
    public NavigableMap<String, Long> tags() throws IOException {
        NavigableMap<String, Long> tags = new TreeMap<>();
        for (String file : store.list(Directory.TAGS.path(), "")) {
            Optional<byte[]> content =
                    file.endsWith(".json")
                            ? store.read(Directory.TAGS.key(file))
                            : Optional.empty();
            if (content.isPresent()) {
                JsonNode tag = new ObjectMapper().readTree(content.get());
                if (!tag.path("version").isIntegralNumber()) {
                    throw new IOException(
                            "The tag file %s names no version."
                                    .formatted(location.resolve(Directory.TAGS.key(file))));
                }
                if (!tag.hasNonNull("branch")) {
                    tags.put(
                            file.substring(0, file.length() - ".json".length()),
                            tag.get("version").asLong());
                }
            }
        }
        return tags;
    }
}
