package dev.featuresink.lance.format;

import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * What a purge leaves in {@code _flink/purge.json}. A running writer that finds a new token
 * rebuilds its cache of keys, because the cache may hold keys that the purge has erased.
 *
 * @param token differs after each purge
 */
@Internal
public record PurgeNote(String token) {
    static final VersionedJson<PurgeNote> JSON =
            new VersionedJson<>("lance-purge-note", 1, PurgeNote.class);

    private static final String KEY = Directory.FLINK.key("purge.json");

    /** The token of the last purge, or nothing if the table has never been purged. */
    public static Optional<String> read(ObjectStore store) throws IOException {
        return store.read(KEY).map(json -> JSON.decode(json, "The table's " + KEY).token());
    }

    /** Stores a new token. */
    public static void renew(ObjectStore store) throws IOException {
        store.put(KEY, JSON.encode(new PurgeNote(Tokens.random())));
    }
}
