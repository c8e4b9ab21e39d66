package dev.featuresink.lance.table;

import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.TableOptions;
import dev.featuresink.lance.dataset.TableLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Where the scans of an UPDATE or a DELETE read. Flink passes a statement's hints to its scans but
 * not to its sink, which would then change another table than the statement names.
 *
 * <p>A DELETE that is pushed down gets no context from its scan, but both are planned on one
 * thread.
 */
final class StatementScans {
    private record Scanned(String table, String location) {}

    private static final ThreadLocal<List<Scanned>> SCANS = ThreadLocal.withInitial(ArrayList::new);

    private StatementScans() {}

    /** A statement's first scan may be that of a subquery. */
    static void note(SqlTable table, TableLoader scanned, boolean isFirst) {
        if (isFirst) {
            SCANS.remove();
        }
        SCANS.get().add(new Scanned(table.name(), scanned.location().toString()));
    }

    static void checkNotRedirected(SqlTable target) {
        List<Scanned> scans = SCANS.get();
        SCANS.remove();
        String changed = TableOptions.loader(target.options()).location().toString();
        for (Scanned scan : scans) {
            if (scan.table().equals(target.name()) && !scan.location().equals(changed)) {
                throw new IllegalArgumentException(
                        "A hint points it at %s, but Flink ignores hints when it changes rows. Declare a table with those options, such as 'branch', and name that one."
                                .formatted(scan.location()));
            }
        }
    }
}
