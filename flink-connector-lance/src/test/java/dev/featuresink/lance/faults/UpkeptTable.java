package dev.featuresink.lance.faults;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.maintenance.Upkeep;
import dev.featuresink.lance.maintenance.UpkeepPlan;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** An upserted table whose compactions and clean-ups are the connector's own. */
final class UpkeptTable extends UpsertTestTable {
    UpkeptTable(Path directory) {
        super(directory);
    }

    @Override
    public void compactAndCleanUp() throws IOException {
        UpkeepPlan plan =
                new UpkeepPlan(
                        location(),
                        Duration.ZERO,
                        null,
                        List.of(),
                        1,
                        new Retention(Duration.ZERO, 1));
        try (ObjectStore store = location().openStore()) {
            new Compactor(location(), store, new CompactionRules(2, 1, 1 << 20, 1 << 30))
                    .compactAll();
            new Upkeep(plan, store, 0, 1).round(() -> false);
        }
    }

    @Override
    public boolean cleanUpSparesRecovery() {
        return true;
    }
}
