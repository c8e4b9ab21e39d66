package dev.featuresink.lance.changes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.WriteMode;
import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.lance.ChangeOptions;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.OldVersions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.table.LanceTableFactory;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.compaction.CompactionOptions;

/**
 * Replays the changelog of a random history, which several writers and maintenance make while the
 * source crashes and is rescaled. At every version the replay must equal what Lance itself reads.
 */
class ChangelogModelTest {
    private static final String COLUMNS = "id BIGINT NOT NULL, v STRING";
    private static final int HISTORIES = Integer.getInteger("changelog.histories", 9);

    @TempDir private Path directory;

    /**
     * What happened in all histories together, so that the test can tell that it tried everything.
     */
    private final Set<String> seen = new TreeSet<>();

    @Test
    void theReplayEqualsTheTableAtEveryVersion() throws Exception {
        for (int seed = 0; seed < HISTORIES; seed++) {
            try {
                new History(seed).run();
            } catch (Exception | AssertionError e) {
                throw new AssertionError("The history with the seed " + seed + " failed.", e);
            }
        }
        assertThat(seen)
                .contains(
                        "+I",
                        "-U",
                        "+U",
                        "-D",
                        "rows taken back",
                        "restored inside a step",
                        "overwrite",
                        "rollback",
                        "compaction",
                        "Lance's compaction",
                        "delete");
    }

    private final class History {
        private final Random random;
        private final Path table;
        private final Changelog.Mode mode;
        private final boolean keyed;
        private final int keys;
        private long values;

        History(int seed) {
            random = new Random(new SplittableRandom(seed).nextLong());
            table = directory.resolve(seed + ".lance");
            keyed = seed % 3 != 2;
            mode = seed % 3 == 0 ? Changelog.Mode.UPSERT : Changelog.Mode.FULL;
            keys = random.nextBoolean() ? 3000 : 300;
        }

        void run() throws Exception {
            try (DirectJob first = sink(WriteMode.APPEND)) {
                write(first, keys);
            }
            try (LaneRun source = new LaneRun(source(), 1 + random.nextInt(4))) {
                source.checkpoint();
                for (int round = 0; round < 14; round++) {
                    change();
                    disturb(source);
                }
                Sources.catchUp(source, table);
                checkOrder(source.emitted());
                replay(source.emitted());
            }
        }

        private LanceSource source() {
            OptionValues options = new OptionValues(LanceTableFactory.OPTIONS);
            options.set("path", table.toString());
            options.set("continuous.discovery-interval", "2 ms");
            options.set("scan.changelog", mode.name());
            // The smaller sizes hold none or a part of the table.
            options.set(
                    "scan.changelog.cache-size",
                    List.of("0", "8 kb", "64 mb").get(random.nextInt(3)));
            Scan scan = LanceSourceOptions.scan(options, AllTypes.rowType(COLUMNS));
            Changelog changelog =
                    ChangeOptions.changelog(
                            options, scan, keyed ? List.of("id") : List.of(), false);
            return new LanceSource(
                    new LanceLanes(
                            scan,
                            ChangeOptions.range(options, scan),
                            changelog.with(List.of(Changelog.Metadata.VERSION)),
                            null));
        }

        private DirectJob sink(WriteMode writeMode) throws IOException {
            RowType type = AllTypes.rowType(COLUMNS);
            return new DirectJob(
                    new LanceFormat(
                            TableLoader.of(DirectJob.at(table)),
                            new LayoutRequest(type, Map.of(), null),
                            new WriteLimits(50 + random.nextInt(keys), 1L << 30, 64 << 20),
                            keyed ? new PrimaryKey(type, List.of("id")) : null),
                    writeMode);
        }

        private void write(DirectJob job, int changes) throws Exception {
            for (int i = 0; i < changes; i++) {
                long id = random.nextInt(keys);
                if (keyed && i > 0 && random.nextInt(6) == 0) {
                    job.delete(id, null);
                } else {
                    // Some values repeat, so that there are equal rows and updates that change
                    // nothing.
                    job.put(id, random.nextInt(3) == 0 ? null : "v" + values++);
                }
            }
            job.commit();
        }

        private void change() throws Exception {
            int changes = 1 + random.nextInt(random.nextBoolean() ? 20 : keys);
            switch (random.nextInt(9)) {
                case 0 -> {
                    try (DirectJob job = sink(WriteMode.OVERWRITE)) {
                        write(job, changes);
                    }
                    seen.add("overwrite");
                }
                case 1 -> {
                    try (LanceTable stored = Sources.open(table)) {
                        OldVersions.restore(
                                stored,
                                VersionChoice.of(
                                        1 + random.nextLong(Sources.latestVersion(table))));
                    }
                    seen.add("rollback");
                }
                case 2 -> expectNoChange("compaction", () -> Sources.compact(table));
                case 3 ->
                        expectNoChange(
                                "Lance's compaction",
                                () ->
                                        outside(
                                                dataset ->
                                                        dataset.compact(
                                                                CompactionOptions.builder()
                                                                        .build())));
                case 4 -> {
                    String condition = "id %% %d = 1".formatted(2 + random.nextInt(50));
                    outside(dataset -> dataset.delete(condition));
                    seen.add("delete");
                }
                default -> {
                    // A rival commits between this job's barrier and its commit.
                    try (DirectJob job = sink(WriteMode.APPEND);
                            DirectJob rival = sink(WriteMode.APPEND)) {
                        Committable pending =
                                job.put((long) random.nextInt(keys), "late" + values++).barrier();
                        write(rival, changes);
                        job.commit(pending);
                    }
                }
            }
        }

        private final Set<Long> withoutChanges = new HashSet<>();

        private void expectNoChange(String name, Callable<?> operation) throws Exception {
            long before = Sources.latestVersion(table);
            operation.call();
            LongStream.rangeClosed(before + 1, Sources.latestVersion(table))
                    .forEach(
                            version -> {
                                withoutChanges.add(version);
                                seen.add(name);
                            });
        }

        private Object outside(Consumer<Dataset> change) {
            return LanceTables.with(
                    table.toString(),
                    Map.of(),
                    dataset -> {
                        change.accept(dataset);
                        return table;
                    });
        }

        private void disturb(LaneRun source) throws Exception {
            long latest = Sources.latestVersion(table);
            int wanted = source.emitted().size() + random.nextInt(keys);
            source.until(
                    () ->
                            source.emitted().size() >= wanted
                                    || source.lanes().stream()
                                            .allMatch(
                                                    lane ->
                                                            Sources.cursorOf(lane).from()
                                                                    == latest));
            boolean checkpoints = random.nextInt(3) > 0;
            if (checkpoints) {
                source.checkpoint();
            }
            if (random.nextBoolean()) {
                if (source.crash(1 + random.nextInt(5)) > 0) {
                    seen.add("rows taken back");
                }
                if (source.lanes().stream().anyMatch(lane -> lane.rows() > 0)) {
                    seen.add("restored inside a step");
                }
            }
        }

        private Object identityOf(RowData row) {
            return keyed ? row.getLong(0) : textOf(row);
        }

        private static String textOf(RowData row) {
            return row.getLong(0) + " " + (row.isNullAt(1) ? null : row.getString(1));
        }

        /**
         * Between two crashes one reader has all changes of a key, and they come in the versions'
         * order.
         */
        private void checkOrder(List<LaneRun.Emitted> changes) {
            Map<Object, LaneRun.Emitted> previous = new HashMap<>();
            for (LaneRun.Emitted change : changes) {
                LaneRun.Emitted before = previous.put(identityOf(change.row()), change);
                if (before != null
                        && (before.row().getLong(2) > change.row().getLong(2)
                                || (before.life() == change.life()
                                        && before.reader() != change.reader()))) {
                    throw new AssertionError(
                            "The changes of " + textOf(change.row()) + " are out of order.");
                }
            }
        }

        private void replay(List<LaneRun.Emitted> changes) throws IOException {
            Map<Long, List<RowData>> byVersion =
                    changes.stream()
                            .map(LaneRun.Emitted::row)
                            .collect(Collectors.groupingBy(row -> row.getLong(2)));
            assertThat(Collections.disjoint(byVersion.keySet(), withoutChanges))
                    .as("compactions emit nothing")
                    .isTrue();
            Map<Object, Deque<String>> model = new HashMap<>();
            for (long version = 1; version <= Sources.latestVersion(table); version++) {
                byVersion
                        .getOrDefault(version, List.of())
                        .forEach(
                                row ->
                                        apply(
                                                row,
                                                model.computeIfAbsent(
                                                        identityOf(row),
                                                        key -> new ArrayDeque<>())));
                assertThat(model.values().stream().flatMap(Deque::stream).sorted().toList())
                        .as("version %d", version)
                        .isEqualTo(rowsAt(version));
            }
        }

        /** A change must also have the right kind and the right old image. */
        private void apply(RowData change, Deque<String> rowsOfKey) {
            RowKind kind = change.getRowKind();
            seen.add(kind.shortString());
            if (kind == RowKind.DELETE || kind == RowKind.UPDATE_BEFORE) {
                assertThat(rowsOfKey.poll()).isEqualTo(textOf(change));
                return;
            }
            if (kind == RowKind.UPDATE_AFTER && mode == Changelog.Mode.UPSERT) {
                assertThat(rowsOfKey.poll()).as("the row that is updated").isNotNull();
            }
            assertThat(!keyed || rowsOfKey.isEmpty())
                    .as("%s %s has no earlier row", kind, textOf(change))
                    .isTrue();
            rowsOfKey.add(textOf(change));
        }

        private List<String> rowsAt(long version) {
            return LanceTables.with(
                    table.toString(),
                    Map.of(),
                    dataset -> {
                        try (Dataset then = dataset.checkoutVersion(version)) {
                            return LanceTables.rows(then).stream()
                                    .map(row -> row.get("id") + " " + row.get("v"))
                                    .sorted()
                                    .toList();
                        }
                    });
        }
    }
}
