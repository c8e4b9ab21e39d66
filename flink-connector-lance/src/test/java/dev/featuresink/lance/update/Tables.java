package dev.featuresink.lance.update;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Expiry;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.lance.Dataset;

/** What the tests of this package do to a table. */
final class Tables {
    static final CompactionRules RULES = new CompactionRules(2, 1, 1 << 20, 1 << 30);

    private Tables() {}

    static LanceTable open(Path table) throws IOException {
        return TableLoader.of(DirectJob.at(table)).load();
    }

    /** The rows by Lance's own scanner, each like "[1, a]". */
    static List<String> rows(Path table) {
        return LanceTables.rows(table.toString()).stream()
                .map(row -> row.values().toString())
                .toList();
    }

    static Manifest latest(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            return stored.latest().orElseThrow();
        }
    }

    /** Returns how many fragments went. */
    static long compact(Path table, CompactionRules rules) throws IOException {
        try (LanceTable stored = open(table)) {
            return new Compactor(stored, rules).compactAll().removed();
        }
    }

    static void withLance(Path table, Consumer<Dataset> action) {
        LanceTables.with(
                table.toString(),
                Map.of(),
                dataset -> {
                    action.accept(dataset);
                    return true;
                });
    }

    static void expireAllButLatest(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            new Expiry(stored).expire(new Retention(Duration.ZERO, 1));
        }
    }

    static void assertSoundWithoutOrphans(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            assertThat(new Audit(stored).verify().problems()).isEmpty();
            assertThat(new Audit(stored).orphans()).isEmpty();
        }
    }
}
