package dev.featuresink.lance.dataset;

import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.lance.format.Directory;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * A reader's position, in {@code _flink/consumers/}. Expiry keeps its version and all later ones.
 *
 * <p>Like a {@code VersionPin}, it is written first and then checked against what has expired,
 * while expiry announces first and then reads the consumers.
 *
 * @param madeAt the version's commit time, which tells it from its namesake in a recreated table
 * @param hasRead false while the reader is still at the rows that the version held at its start
 * @param expiresAt when the position stops counting, unless it is stored again before
 */
@Internal
public record StoredConsumer(
        String id,
        long version,
        String madeAt,
        boolean hasRead,
        String storedAt,
        String expiresAt) {
    static final VersionedJson<StoredConsumer> JSON =
            new VersionedJson<>("lance-consumer", 1, StoredConsumer.class);

    /**
     * An id is a file's name. Capitals are left out, since some file systems don't tell them apart.
     */
    public static final Pattern ID = Pattern.compile("[a-z0-9][a-z0-9_.-]{0,127}");

    private static final String SUFFIX = ".json";

    /** A position that counts from now on, for so long. */
    public static StoredConsumer at(
            String id, long version, String madeAt, boolean hasRead, Duration lifetime) {
        Instant now = Instant.now();
        return new StoredConsumer(
                id, version, madeAt, hasRead, now.toString(), now.plus(lifetime).toString());
    }

    public Duration lifetime() {
        return Duration.between(Instant.parse(storedAt), Instant.parse(expiresAt));
    }

    public boolean hasExpired() {
        return Instant.parse(expiresAt).isBefore(Instant.now());
    }

    public void store(LanceTable table) throws IOException {
        table.store().put(keyOf(id), JSON.encode(this));
    }

    public void delete(LanceTable table) throws IOException {
        table.store().delete(List.of(keyOf(id)));
    }

    /** A consumer, even if it has expired. */
    public static Optional<StoredConsumer> find(LanceTable table, String id) throws IOException {
        if (!ID.matcher(id).matches()) {
            return Optional.empty();
        }
        return table.store()
                .read(keyOf(id))
                .map(json -> JSON.decode(json, table.location().resolve(keyOf(id))));
    }

    /** All of a table's, by id. */
    public static List<StoredConsumer> all(LanceTable table) throws IOException {
        List<StoredConsumer> consumers = new ArrayList<>();
        for (String file : new TreeSet<>(table.store().list(Directory.CONSUMERS.path(), ""))) {
            if (file.endsWith(SUFFIX)) {
                find(table, file.substring(0, file.length() - SUFFIX.length()))
                        .ifPresent(consumers::add);
            }
        }
        return consumers;
    }

    private static String keyOf(String id) {
        return Directory.CONSUMERS.key(id + SUFFIX);
    }
}
