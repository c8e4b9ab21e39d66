package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One listing of a sink's intents and receipts in {@code _flink/<sink id>/}, where they outlive the
 * transactions that clean-ups erase.
 */
final class Markers {
    private static final Pattern NAME =
            Pattern.compile("(intent|receipt)-(\\d{1,18})(-\\w+)?\\.json");

    /** More than one, so that a listing that races with a commit still finds some. */
    private static final int RECEIPTS_KEPT = 3;

    private final TableLocation location;
    private final ObjectStore store;
    private final String sinkId;
    private final String directory;
    private final NavigableMap<Long, String> receipts = new TreeMap<>();

    /** The version that each intent's committer had read. */
    private final Map<String, Long> intents = new TreeMap<>();

    private String ownIntent = "";

    Markers(TableLocation location, ObjectStore store, String sinkId) throws IOException {
        this.location = location;
        this.store = store;
        this.sinkId = sinkId;
        this.directory = Directory.FLINK.key(sinkId);
        for (String file : store.list(directory, "")) {
            Matcher name = NAME.matcher(file);
            if (name.matches() && name.group(1).equals("receipt")) {
                receipts.put(Long.parseLong(name.group(2)), directory + "/" + file);
            } else if (name.matches()) {
                intents.put(directory + "/" + file, Long.parseLong(name.group(2)));
            }
        }
    }

    static CommitConflictException movedOn() {
        return new CommitConflictException(new IOException("Another committer has moved on."));
    }

    /** Whether another committer has written or deleted a marker since this listing. */
    boolean haveChanged() throws IOException {
        Markers now = new Markers(location, store, sinkId);
        now.intents.remove(ownIntent);
        return !now.receipts.equals(receipts) || !now.intents.equals(intents);
    }

    /** The version of the newest receipt, or 0. */
    long newestReceipt() {
        return receipts.isEmpty() ? 0 : receipts.lastKey();
    }

    Optional<Marker> receipt(long version) throws IOException {
        String key = receipts.get(version);
        return key == null ? Optional.empty() : read(key);
    }

    Map<String, Long> intents() {
        return Collections.unmodifiableMap(intents);
    }

    /** Reads a marker, unless another committer has pruned it. */
    Optional<Marker> read(String key) throws IOException {
        return store.read(key).map(content -> Marker.JSON.decode(content, location.resolve(key)));
    }

    String receiptKey(long version) {
        return directory + "/receipt-" + version + ".json";
    }

    /** Returns the intent's key, which is this try's own. */
    String writeIntent(Marker intent) throws IOException {
        String key =
                directory + "/intent-" + intent.seenVersion() + "-" + Tokens.random() + ".json";
        store.put(key, Marker.JSON.encode(intent));
        ownIntent = key;
        return key;
    }

    /** A receipt that exists says the same, as the head at a version never changes. */
    void writeReceipt(Head head, long version, Instant time) throws IOException {
        String key = receiptKey(version);
        store.putIfAbsent(key, Marker.JSON.encode(Marker.receipt(head, version, time)));
        receipts.put(version, key);
    }

    /** Deletes old receipts, and the listed intents that read a version below a fence. */
    void prune(long fence) throws IOException {
        List<String> keys = new ArrayList<>();
        while (receipts.size() > RECEIPTS_KEPT) {
            keys.add(receipts.pollFirstEntry().getValue());
        }
        intents.keySet().stream()
                .filter(key -> intents.getOrDefault(key, fence) < fence)
                .forEach(keys::add);
        keys.forEach(intents::remove);
        store.delete(keys);
    }

    void deleteAll() throws IOException {
        store.delete(Stream.concat(receipts.values().stream(), intents.keySet().stream()).toList());
        receipts.clear();
        intents.clear();
    }
}
