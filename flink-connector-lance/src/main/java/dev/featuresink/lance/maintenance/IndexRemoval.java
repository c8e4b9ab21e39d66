package dev.featuresink.lance.maintenance;

import dev.featuresink.common.Suggestions;
import dev.featuresink.lance.dataset.Indexes;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.log.NotFoundException;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.annotation.Internal;

/** Drops an index. Its files stay until the versions that have it expire. */
@Internal
public final class IndexRemoval {
    private IndexRemoval() {}

    /** Returns the first version without the index. */
    public static long drop(LanceTable table, String name) throws IOException {
        AtomicLong version = new AtomicLong();
        IndexRebuilder.retrying(
                table,
                latest -> {
                    // Lance's own bookkeeping is not among these, and so can't be dropped.
                    Set<String> names = latest.manifest().indexes().keySet();
                    if (!names.contains(name)) {
                        throw new NotFoundException(
                                "Table %s has no index '%s'.%s"
                                        .formatted(table, name, Suggestions.forName(name, names)));
                    }
                    Indexes.drop(latest, name);
                    version.set(latest.version());
                });
        return version.get();
    }
}
