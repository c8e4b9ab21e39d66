package dev.featuresink.lance.changes;

import dev.featuresink.common.lanes.Lane;
import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.LanceSourceBuilder;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Expiry;
import dev.featuresink.lance.maintenance.Retention;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Sources and tables for the tests of this package. */
final class Sources {
    private Sources() {}

    /** Each setting is like {@code scan.changelog=full}. */
    static LanceSourceBuilder of(Object table, String... settings) {
        LanceSourceBuilder builder = LanceSource.builder().setPath(table.toString());
        Stream.of(settings)
                .forEach(
                        setting -> builder.setOption(setting.split("=")[0], setting.split("=")[1]));
        return builder;
    }

    static LanceSourceBuilder following(Object table, String... settings) {
        return of(table, settings).setDiscoveryInterval(Duration.ofMillis(2));
    }

    /** Reads until every lane has emitted the table's latest version. */
    static LaneRun catchUp(LaneRun run, Path table) throws Exception {
        long latest = latestVersion(table);
        return run.until(
                () -> run.lanes().stream().allMatch(lane -> cursorOf(lane).from() == latest));
    }

    static LanceCursor cursorOf(Lane lane) {
        return LanceLanes.CURSORS.decode(lane.cursor(), "A lane");
    }

    static LanceTable open(Path table) throws IOException {
        return TableLoader.of(DirectJob.at(table)).load();
    }

    static long latestVersion(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            return stored.latestVersion().orElseThrow();
        }
    }

    static long compact(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            return new Compactor(stored, new CompactionRules(2, 1, 1 << 20, 1 << 30))
                    .compactAll()
                    .removed();
        }
    }

    static long expireAllButLatest(Path table) throws IOException {
        try (LanceTable stored = open(table)) {
            return new Expiry(stored).expire(new Retention(Duration.ZERO, 1));
        }
    }

    /** Each change like "+U 1 a", for rows of a BIGINT and a STRING. */
    static List<String> texts(List<LaneRun.Emitted> changes) {
        return changes.stream()
                .map(LaneRun.Emitted::row)
                .map(
                        row ->
                                row.getRowKind().shortString()
                                        + " "
                                        + row.getLong(0)
                                        + " "
                                        + (row.isNullAt(1) ? null : row.getString(1)))
                .toList();
    }
}
