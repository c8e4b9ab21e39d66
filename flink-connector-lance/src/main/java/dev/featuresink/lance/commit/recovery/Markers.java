package dev.featuresink.lance.commit.recovery;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.protocol.Tokens;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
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
import org.apache.flink.annotation.Internal;

/**
 * One listing of a sink's intents and receipts in {@code _flink/<sink id>/}, where they outlive the
 * transactions that clean-ups erase.
 */
@Internal
public final class Markers {
    private static final Pattern NAME =
            Pattern.compile("(intent|receipt)-(\\d{1,18})(-\\w+)?\\.json");

    /** More than one, so that a listing that races with a commit still finds some. */
    private static final int RECEIPTS_KEPT = 3;

    private final LanceTable table;
    private final ObjectStore store;
    private final String sinkId;
    private final String directory;
    private final NavigableMap<Long, String> receipts = new TreeMap<>();

    /** The version that each intent's committer had read. */
    private final Map<String, Long> intents = new TreeMap<>();

    private String ownIntent = "";

    private Markers(LanceTable table, String sinkId) {
        this.table = table;
        this.store = table.store();
        this.sinkId = sinkId;
        this.directory = Directory.FLINK.key(sinkId);
    }

    static Markers list(LanceTable table, String sinkId) throws IOException {
        Markers markers = new Markers(table, sinkId);
        for (String file : table.store().list(markers.directory, "")) {
            Matcher name = NAME.matcher(file);
            if (name.matches() && name.group(1).equals("receipt")) {
                markers.receipts.put(Long.parseLong(name.group(2)), markers.directory + "/" + file);
            } else if (name.matches()) {
                markers.intents.put(markers.directory + "/" + file, Long.parseLong(name.group(2)));
            }
        }
        return markers;
    }

    public static CommitConflictException movedOn() {
        return new CommitConflictException(new IOException("Another committer has moved on."));
    }

    /** Whether another committer has written or deleted a marker since this listing. */
    public boolean haveChanged() throws IOException {
        Markers now = list(table, sinkId);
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
        return store.read(key)
                .map(content -> Marker.JSON.decode(content, table.location().resolve(key)));
    }

    String receiptKey(long version) {
        return directory + "/receipt-" + version + ".json";
    }

    /** Returns the intent's key, which is this try's own. */
    public String writeIntent(Marker intent) throws IOException {
        String key =
                directory + "/intent-" + intent.seenVersion() + "-" + Tokens.random() + ".json";
        store.put(key, Marker.JSON.encode(intent));
        ownIntent = key;
        return key;
    }

    /** A receipt that exists says the same, as the head at a version never changes. */
    public void writeReceipt(Head head, Manifest version) throws IOException {
        String key = receiptKey(version.version());
        store.putIfAbsent(key, Marker.JSON.encode(Marker.receipt(head, version)));
        receipts.put(version.version(), key);
    }

    /**
     * Deletes old receipts, and the listed intents whose base is below a version, as those can no
     * longer land.
     */
    public void prune(long below) throws IOException {
        List<String> keys = new ArrayList<>();
        while (receipts.size() > RECEIPTS_KEPT) {
            keys.add(receipts.pollFirstEntry().getValue());
        }
        intents.keySet().stream()
                .filter(key -> intents.getOrDefault(key, below) < below)
                .forEach(keys::add);
        keys.forEach(intents::remove);
        store.delete(keys);
    }

    public void deleteAll() throws IOException {
        store.delete(Stream.concat(receipts.values().stream(), intents.keySet().stream()).toList());
        receipts.clear();
        intents.clear();
    }
}
