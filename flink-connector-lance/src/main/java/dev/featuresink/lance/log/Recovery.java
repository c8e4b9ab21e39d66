package dev.featuresink.lance.log;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/** What the sinks of a table, running or not, still need of its history. */
@Internal
public final class Recovery {
    private final TableLocation location;
    private final ObjectStore store;

    /** A commit that was begun on a version, and whose outcome is not on record. */
    @Internal
    public record OpenCommit(String directory, long version) {}

    public Recovery(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
    }

    private List<String> sinkIds() throws IOException {
        return store.listDirectories(Directory.FLINK.path()).stream()
                .filter(name -> name.matches("\\p{XDigit}{16}"))
                .toList();
    }

    /** The versions from its on tell whether it has landed. */
    public Optional<OpenCommit> oldestOpenCommit() throws IOException {
        List<OpenCommit> open = new ArrayList<>();
        for (String sinkId : sinkIds()) {
            Markers markers = new Markers(location, store, sinkId);
            markers.intents().values().stream()
                    .filter(seen -> seen >= markers.newestReceipt())
                    .forEach(
                            seen ->
                                    open.add(
                                            new OpenCommit(
                                                    location.resolve(Directory.FLINK.key(sinkId)),
                                                    seen)));
        }
        return open.stream().min(Comparator.comparingLong(OpenCommit::version));
    }

    /** Writes down what each sink would learn from the history, such as a restore. */
    public void recordHeads() throws IOException {
        LanceTable table = new LanceTable(location, store);
        for (String sinkId : sinkIds()) {
            new SinkRecord(location, store, table, table.latest().orElse(null), sinkId);
        }
    }
}
