package dev.featuresink.lance.commit.recovery;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Directory;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Lets expiry put on receipts what a table's sinks, running or not, would learn from old versions.
 */
@Internal
public final class SinkRecords {
    private final LanceTable table;

    public SinkRecords(LanceTable table) {
        this.table = table;
    }

    /** Every sink that has ever begun a commit. */
    public List<String> sinkIds() throws IOException {
        return table.store().listDirectories(Directory.FLINK.path()).stream()
                .filter(name -> name.matches("\\p{XDigit}{16}"))
                .toList();
    }

    /**
     * Makes sure that the sink's newest receipt accounts for all versions up to this one.
     *
     * @throws CommitConflictException if the sink is committing just now
     * @throws UnrecoverableException if the sink's head can't be known
     */
    public void recordThrough(String sinkId, long version) throws IOException {
        if (Markers.list(table, sinkId).newestReceipt() < version) {
            SinkHead.read(table, table.latest(), sinkId);
        }
    }

    /**
     * Whether the sink's newest receipt has a commit. False doesn't mean that it has not landed.
     */
    public boolean hasReceiptFor(String sinkId, CommitId commit) throws IOException {
        Markers markers = Markers.list(table, sinkId);
        return markers.receipt(markers.newestReceipt())
                .filter(receipt -> receipt.head().contains(commit))
                .isPresent();
    }
}
