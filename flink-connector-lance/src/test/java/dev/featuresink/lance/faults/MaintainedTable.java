package dev.featuresink.lance.faults;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Maintenance;
import dev.featuresink.lance.maintenance.MaintenancePlan;
import dev.featuresink.lance.maintenance.Retention;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** An upserted table whose compactions and clean-ups are the connector's own. */
final class MaintainedTable extends UpsertTestTable {
    MaintainedTable(Path directory) {
        super(directory);
    }

    @Override
    public void compactAndCleanUp() throws IOException {
        MaintenancePlan plan =
                new MaintenancePlan(
                        TableLoader.of(location()),
                        Duration.ZERO,
                        null,
                        List.of(),
                        1,
                        new Retention(Duration.ZERO, 1));
        try (ObjectStore store = location().openStore()) {
            new Compactor(
                            TableLoader.of(location()).loadOn(store),
                            new CompactionRules(2, 1, 1 << 20, 1 << 30))
                    .compactAll();
            new Maintenance(plan, plan.loader().loadOn(store), 0, 1).round(() -> false);
        }
    }

    @Override
    public boolean cleanUpSparesRecovery() {
        return true;
    }
}
