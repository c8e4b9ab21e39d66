package dev.featuresink.lance.maintenance;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Audit;
import dev.featuresink.lance.log.Directory;
import dev.featuresink.lance.log.Versions;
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
    public static List<Audit.Orphan> remove(TableLocation location, Duration age, boolean dryRun)
            throws IOException {
        if (age.compareTo(LEAST_AGE) < 0) {
            throw new IllegalArgumentException(
                    "The age must be 1 h or more, as a running job's pending files look like"
                            + " orphans.");
        }
        try (ObjectStore store = location.openStore()) {
            if (new Versions(location, store).hasBranches()) {
                throw new UnrecoverableException(
                        "Table %s has branches, whose files may look like orphans. Clean it up with Lance's own libraries."
                                .formatted(location));
            }
            Instant before = Instant.now().minus(age);
            List<Audit.Orphan> old =
                    new Audit(location, store)
                            .orphans().stream()
                                    .filter(orphan -> orphan.modified().isBefore(before))
                                    .toList();
            for (Audit.Orphan orphan : dryRun ? List.<Audit.Orphan>of() : old) {
                if (Directory.DATA.holds(orphan.path())
                        || Directory.DELETIONS.holds(orphan.path())) {
                    store.delete(List.of(orphan.path()));
                } else {
                    store.deleteTree(orphan.path());
                }
            }
            return old;
        }
    }
}
