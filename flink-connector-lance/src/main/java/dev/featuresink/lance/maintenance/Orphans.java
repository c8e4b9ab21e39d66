package dev.featuresink.lance.maintenance;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Directory;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** Deletes the files that no version refers to, and that are too old for a job to be writing. */
@Internal
public final class Orphans {
    private static final Duration LEAST_AGE = Duration.ofHours(1);

    private Orphans() {}

    /** Returns what it has deleted, or would. */
    public static List<Audit.Orphan> remove(LanceTable table, Duration age, boolean dryRun)
            throws IOException {
        if (age.compareTo(LEAST_AGE) < 0) {
            throw new IllegalArgumentException(
                    "The age must be 1 h or more, as a running job's pending files look like"
                            + " orphans.");
        }
        if (table.manifests().hasBranches()) {
            throw new UnrecoverableException(
                    "Table %s has branches, whose files may look like orphans. Clean it up with Lance's own libraries."
                            .formatted(table));
        }
        Instant before = Instant.now().minus(age);
        List<Audit.Orphan> old =
                new Audit(table)
                        .orphans().stream()
                                .filter(orphan -> orphan.modified().isBefore(before))
                                .toList();
        for (Audit.Orphan orphan : dryRun ? List.<Audit.Orphan>of() : old) {
            if (Directory.DATA.holds(orphan.path()) || Directory.DELETIONS.holds(orphan.path())) {
                table.store().delete(List.of(orphan.path()));
            } else {
                table.store().deleteTree(orphan.path());
            }
        }
        return old;
    }
}
