package dev.featuresink.lance.source;

import static dev.featuresink.common.faults.Ledger.ids;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.WriteMode;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.table.LanceTableFactory;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.compaction.CompactionOptions;
import org.lance.schema.ColumnAlteration;

/**
 * What a source that follows a table makes of each kind of version. Its reader restarts all the
 * time.
 */
class FollowingTest {
    private static final String COLUMNS = "id BIGINT";

    @TempDir Path directory;
    private TableLocation table;
    private LanceTestTable outside;
    private DirectJob job;

    @BeforeEach
    void writeTheFirstVersion() throws Exception {
        outside = new LanceTestTable(directory);
        table = TableLocation.of(outside.uri(), Map.of());
        job = DirectJob.of(table, COLUMNS);
        job.ids(0, 1000).commit();
    }

    @AfterEach
    void close() throws Exception {
        job.close();
    }

    private SourceRun follow(String... settings) {
        OptionValues options = new OptionValues(LanceTableFactory.OPTIONS);
        options.set("path", table.toString());
        options.set("continuous.discovery-interval", "1 s");
        Stream.of(settings)
                .forEach(setting -> options.set(setting.split("=")[0], setting.split("=")[1]));
        return new SourceRun(LanceSourceOptions.scan(options, AllTypes.rowType(COLUMNS)), 1);
    }

    private static List<Long> next(SourceRun source) throws Exception {
        return source.readAll().stream().map(row -> row.getLong(0)).toList();
    }

    @Test
    void eachAppendComesOnceAndInOrder() throws Exception {
        SourceRun source = follow();
        assertThat(next(source)).isEqualTo(ids(0, 1000));
        assertThat(next(source)).isEmpty();
        job.ids(1000, 1700).commit();
        job.ids(1700, 1710).abortCheckpoint().ids(1710, 2000).commit();
        assertThat(next(source)).isEqualTo(ids(1000, 2000));
    }

    @Test
    void smallFragmentsShareSplitsAndARestoreKeepsItsPlaceAmongDeletedRows() throws Exception {
        for (int first = 1000; first < 9000; first += 100) {
            job.ids(first, first + 100).abortCheckpoint();
        }
        job.commit();
        outside.change(dataset -> dataset.delete("id % 3 = 0"));

        assertThat(
                        new Discovery(
                                        new Scan(
                                                TableLoader.of(table),
                                                RowType.of(),
                                                VersionChoice.LATEST,
                                                null,
                                                Long.MAX_VALUE,
                                                false,
                                                null))
                                .after(LanceEnumeratorState.NONE)
                                .splits())
                .hasSize(41);
        assertThat(next(follow()))
                .isEqualTo(ids(0, 9000).stream().filter(id -> id % 3 != 0).toList());
    }

    @Test
    void startsAtTheChosenVersionOrAfterIt() throws Exception {
        job.ids(1000, 1010).commit();
        SourceRun latest = follow("scan.startup.mode=latest");
        SourceRun afterFirst = follow("scan.startup.mode=latest", "scan.version=1");
        assertThat(next(latest)).isEmpty();
        assertThat(next(afterFirst)).isEmpty();
        job.ids(1010, 1020).commit();

        assertThat(next(latest)).isEqualTo(ids(1010, 1020));
        assertThat(next(afterFirst)).isEqualTo(ids(1000, 1020));
    }

    @Test
    void compactionsIndexesAndNewColumnsEmitNothing() throws Exception {
        SourceRun source = follow();
        next(source);
        job.ids(1000, 1010).commit();
        outside.change(dataset -> dataset.compact(CompactionOptions.builder().build()));
        job.ids(1010, 1020).commit();
        try (ObjectStore store = table.openStore()) {
            assertThat(
                            new Compactor(
                                            TableLoader.of(table).loadOn(store),
                                            new CompactionRules(2, 25, 1 << 20, 1 << 30))
                                    .compactAll()
                                    .removed())
                    .isEqualTo(2);
            new Indexer(TableLoader.of(table).loadOn(store))
                    .build(new IndexSpec("id", IndexSpec.Kind.BTREE, null), 1);
        }
        outside.change(
                dataset ->
                        dataset.addColumns(
                                List.of(Field.nullable("more", ArrowType.Utf8.INSTANCE))));
        job.ids(1020, 1030).commit();

        assertThat(next(source)).isEqualTo(ids(1000, 1030));
    }

    @Test
    void aDeleteStopsUnlessTheOptionSaysToGoOn() throws Exception {
        SourceRun strict = follow().look();
        SourceRun lenient = follow("continuous.on-delete=continue");
        next(lenient);
        outside.change(dataset -> dataset.delete("id < 5"));
        try (DirectJob upserts = DirectJob.of(table, COLUMNS, "id")) {
            upserts.put(7L).put(7L).delete(8L).commit();
        }

        assertThatThrownBy(strict::look)
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContainingAll("Version 2", "deleted or updated", "continuous.on-delete");
        assertThat(next(lenient)).containsExactly(7L);
    }

    @Test
    void anOverwriteOrARestoreStopsUnlessTheOptionSaysToGoOn() throws Exception {
        SourceRun strict = follow().look();
        SourceRun lenient = follow("continuous.on-overwrite=continue");
        next(lenient);
        LanceFormat format =
                new LanceFormat(
                        TableLoader.of(table),
                        new LayoutRequest(AllTypes.rowType(COLUMNS), Map.of(), null),
                        DirectJob.LIMITS,
                        null);
        try (DirectJob overwrite = new DirectJob(format, WriteMode.OVERWRITE)) {
            overwrite.ids(5000, 5003).commit();
        }
        SourceRun afterOverwrite = follow().look();
        outside.restore(1);

        assertThatThrownBy(strict::look)
                .hasMessageContainingAll("Version 2", "overwrite", "continuous.on-overwrite");
        assertThatThrownBy(afterOverwrite::look).hasMessageContainingAll("Version 3", "restore");
        assertThat(next(lenient)).isEqualTo(ids(5000, 5003));
    }

    @Test
    void historyThatWasCleanedAwayStopsUnlessTheOptionSaysToGoOn() throws Exception {
        SourceRun strict = follow();
        SourceRun lenient = follow("continuous.on-gap=continue");
        SourceRun unread = follow().look();
        SourceRun unreadAndLenient = follow("continuous.on-gap=continue").look();
        next(strict);
        next(lenient);
        job.ids(1000, 1010).commit();
        job.ids(1010, 1020).commit();
        outside.cleanUp();

        assertThatThrownBy(strict::look)
                .hasMessageContainingAll("Version 2", "cleaned up", "continuous.on-gap");
        assertThatThrownBy(unread::read)
                .hasRootCauseInstanceOf(UnrecoverableException.class)
                .hasStackTraceContaining("Version 1");
        assertThat(next(lenient)).isEqualTo(ids(1010, 1020));
        assertThat(unreadAndLenient.read()).isEmpty();
    }

    @Test
    void aCleanUpOfWhatWasReadDoesNoHarm() throws Exception {
        SourceRun source = follow();
        next(source);
        job.ids(1000, 1010).commit();
        outside.cleanUp();

        assertThat(next(source)).isEqualTo(ids(1000, 1010));
    }

    @Test
    void aRecreatedTableStops() throws Exception {
        SourceRun source = follow().look();
        outside.drop();
        try (DirectJob other = DirectJob.of(table, COLUMNS)) {
            other.ids(0, 5).commit();
            other.ids(5, 9).commit();
        }

        assertThatThrownBy(source::read).hasStackTraceContaining("dropped and made again");
        assertThatThrownBy(source::look).hasMessageContaining("dropped and made again");
    }

    @Test
    void aDroppedColumnStops() throws Exception {
        SourceRun source = follow();
        next(source);
        outside.change(
                dataset ->
                        dataset.alterColumns(
                                List.of(new ColumnAlteration.Builder("id").rename("key").build())));
        try (DirectJob other = DirectJob.of(table, "key BIGINT")) {
            other.ids(0, 5).commit();
        }

        assertThatThrownBy(source::readAll)
                .hasStackTraceContaining("There is no column 'id'. The table has [key]");
    }

    @Test
    void stateOfFormatVersion1IsRead() throws Exception {
        String split =
                "\"version\":7,\"madeAt\":\"2026-12-25T10:00:00.123456789Z\",\"fragments\":[3,4],\"nextAddress\":12884901890,\"fileBytesPerRow\":9";
        LanceSplit expected =
                new LanceSplit(
                        7, "2026-12-25T10:00:00.123456789Z", List.of(3, 4), (3L << 32) + 2, 9);

        assertThat(
                        ScanSource.SPLITS.deserialize(
                                1,
                                utf8(
                                        "{\"format\":\"lance-split\",\"formatVersion\":1,"
                                                + split
                                                + "}")))
                .isEqualTo(expected);
        assertThat(
                        ScanSource.ENUMERATOR_STATES.deserialize(
                                1,
                                utf8(
                                        "{\"format\":\"lance-scan-progress\",\"formatVersion\":1,\"version\":8,\"madeAt\":\"t\",\"splits\":[{"
                                                + split
                                                + "}]}")))
                .isEqualTo(new LanceEnumeratorState(8, "t", List.of(expected)));
    }

    private static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
