package dev.featuresink.lance.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.featuresink.common.WriteMode;
import dev.featuresink.common.faults.ForwardingFormat;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Hooks;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.audit.Audit;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.OldVersions;
import dev.featuresink.lance.maintenance.Purge;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import dev.featuresink.lance.testing.LanceDbShell;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;

/** The ids and versions of rows, as LanceDB and Lance's own scanner read them. */
class StableRowIdsTest {
    @RegisterExtension static final LanceDbShell LANCE_DB = new LanceDbShell();

    private static final String COLUMNS = "id BIGINT, n BIGINT";
    private static final String OPEN =
            "const t = await (await lancedb.connect(args[0])).openTable('t');\n";
    private static final CompactionRules RULES = new CompactionRules(2, 1, 1 << 20, 1 << 30);
    private static final PrimaryKey KEY = new PrimaryKey(AllTypes.rowType(COLUMNS), List.of("id"));
    private static final int ROWS = 2000;

    @TempDir Path directory;
    private TableLocation location;
    private LanceTable table;

    /** What each key's row must be. An id of -1 is one that no row has had. */
    private final Map<Long, Row> model = new TreeMap<>();

    private final Set<Long> usedIds = new HashSet<>();

    private record Row(long n, long id, long created, long updated) {}

    @BeforeEach
    void locate() throws IOException {
        location = DirectJob.at(directory.resolve("t.lance"));
        table = TableLoader.of(location).load();
    }

    @AfterEach
    void close() throws IOException {
        table.close();
    }

    private void create() throws IOException {
        LANCE_DB.run(
                """
                const db = await lancedb.connect(args[0], {storageOptions: {newTableEnableStableRowIds: 'true'}});
                await db.createTable('t', Array.from({length: +args[1]}, (_, i) => ({id: BigInt(i), n: 0n})));
                """,
                directory,
                ROWS);
        assertThat(latest().hasStableRowIds()).isTrue();
        for (long key = 0; key < ROWS; key++) {
            changed(key, 0, 1);
        }
        check();
    }

    private Manifest latest() throws IOException {
        return table.find(VersionChoice.LATEST);
    }

    private void changed(long key, long n, long version) {
        Row old = model.getOrDefault(key, new Row(0, -1, version, 0));
        model.put(key, new Row(n, old.id(), old.created(), version));
    }

    private void check() throws IOException {
        Map<Long, Row> read = new TreeMap<>();
        LANCE_DB.run(
                        OPEN
                                + """
                                const names = ['id', 'n', '_rowid', '_row_created_at_version', '_row_last_updated_at_version'];
                                const rows = await t.query().select(names).toArray();
                                return rows.map(row => names.map(name => row[name]).join(' ')).join('\\n');
                                """,
                        directory)
                .lines()
                .map(line -> Stream.of(line.split(" ")).mapToLong(Long::parseLong).toArray())
                .forEach(
                        row ->
                                assertThat(
                                                read.put(
                                                        row[0],
                                                        new Row(row[1], row[2], row[3], row[4])))
                                        .isNull());
        assertThat(read.keySet()).isEqualTo(model.keySet());
        read.forEach(
                (key, row) -> {
                    Row wanted = model.get(key);
                    if (wanted.id() < 0) {
                        assertThat(usedIds.add(row.id())).as("%s has a new id", row).isTrue();
                        model.put(
                                key,
                                new Row(wanted.n(), row.id(), wanted.created(), wanted.updated()));
                    }
                    assertThat(row).as("key %d", key).isEqualTo(model.get(key));
                });
        List<Long> keys = model.keySet().stream().filter(key -> key % 7 == 0).toList();
        String ids =
                keys.stream()
                        .map(key -> "" + model.get(key).id())
                        .collect(Collectors.joining(", "));
        assertThat(keysByLance7(new ScanOptions.Builder().filter("_rowid IN (" + ids + ")")))
                .containsExactlyInAnyOrderElementsOf(keys);
    }

    private List<Long> keysByLance7(ScanOptions.Builder scan) {
        return LanceTables.with(
                location.toString(),
                Map.of(),
                dataset -> {
                    List<Long> keys = new ArrayList<>();
                    try (LanceScanner scanner = dataset.newScan(scan.withRowId(true).build());
                            ArrowReader batches = scanner.scanBatches()) {
                        while (batches.loadNextBatch()) {
                            VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                            for (int i = 0; i < batch.getRowCount(); i++) {
                                keys.add((Long) batch.getVector("id").getObject(i));
                            }
                        }
                    } catch (Exception e) {
                        throw new IllegalStateException(e);
                    }
                    return keys;
                });
    }

    private LanceFormat format(boolean sums) {
        String[] options =
                sums
                        ? new String[] {
                            "merge-engine=aggregation", "fields.n.aggregate-function=sum"
                        }
                        : new String[0];
        return DirectJob.merging(location, KEY, DirectJob.LIMITS, options);
    }

    private DirectJob job(boolean sums) throws IOException {
        return DirectJob.routed(format(sums), KEY, 2, KeySpace.in(directory));
    }

    /** Few keys are fetched by the committer, and many are scanned. */
    private static Set<Long> someKeys(Random random) {
        return random.longs(random.nextBoolean() ? 6 : 400, 0, ROWS + 300)
                .boxed()
                .collect(Collectors.toCollection(TreeSet::new));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void rowsKeepTheirIdsThroughUpsertsRivalsAndCompactions(boolean sums) throws Exception {
        create();
        Random random = new Random(Long.getLong("seed", 3));
        try (DirectJob job = job(sums)) {
            for (int round = 1; round <= Integer.getInteger("rounds", 7); round++) {
                Set<Long> keys = someKeys(random);
                for (long key : keys) {
                    job.put(key, 1L).put(key, (long) round);
                }
                Committable pending = job.barrier();
                interfere(round, random, keys);
                check();
                long version = job.commit(pending);
                for (long key : keys) {
                    long before = model.containsKey(key) ? model.get(key).n() : 0;
                    changed(key, sums ? before + 1 + round : round, version);
                }
                check();
            }
        }
        assertThat(new Audit(table).verify().problems()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCommitThatLosesRacesTakesTheIdsOfTheLastWinner(boolean sums) throws Exception {
        create();
        Random random = new Random(Long.getLong("seed", 5));
        Set<Long> keys =
                random.longs(300, 0, ROWS + 300)
                        .boxed()
                        .collect(Collectors.toCollection(TreeSet::new));
        Deque<Integer> rivals = new ArrayDeque<>();
        SinkFormat racing =
                new ForwardingFormat(format(sums)) {
                    @Override
                    public ObjectStore openStore() throws IOException {
                        return Hooks.around(
                                super.openStore(),
                                call -> {
                                    if (call.startsWith("putIfAbsent _versions")
                                            && !rivals.isEmpty()) {
                                        assertThatCode(
                                                        () -> {
                                                            interfere(
                                                                    rivals.remove(), random, keys);
                                                            check();
                                                        })
                                                .doesNotThrowAnyException();
                                    }
                                },
                                call -> {});
                    }
                };
        try (DirectJob job = new DirectJob(racing, WriteMode.APPEND)) {
            changed(0, 1, job.put(0L, 1L).commit());
            rivals.addAll(List.of(4, 1, 0, 2, 5));
            for (long key : keys) {
                job.put(key, 9L);
            }

            long version = job.commit();

            assertThat(rivals).isEmpty();
            keys.forEach(
                    key ->
                            changed(
                                    key,
                                    sums && model.containsKey(key) ? model.get(key).n() + 9 : 9,
                                    version));
        }
        check();
    }

    @Test
    void pylanceFindsRowsByTheirIdsAfterAnUpdateHasMovedThem() throws Exception {
        Python.run(
                """
                import lance, pyarrow as pa, sys
                row = pa.struct([("text", pa.string()), ("tags", pa.list_(pa.int32()))])
                lance.write_dataset(pa.table({"id": range(6), "r": pa.nulls(6, row)}), sys.argv[1],
                                    max_rows_per_file=3, enable_stable_row_ids=True, data_storage_version="2.1")
                """,
                location.toString());
        try (DirectJob job = DirectJob.of(location, "id BIGINT", "id")) {
            assertThat(job.put(9L).put(4L).commit()).isEqualTo(2);
        }
        // After a page of 8 MB, a list inside a nullable ROW needs another file.
        DirectUpdate update =
                DirectUpdate.update(
                        location,
                        "id BIGINT",
                        "r ROW<text STRING, tags ARRAY<INT>>",
                        row ->
                                row.getLong(0) == 1 || row.getLong(0) == 2
                                        ? GenericRowData.of(
                                                GenericRowData.of(
                                                        StringData.fromString(
                                                                "x"
                                                                        .repeat(
                                                                                row.getLong(0) == 1
                                                                                        ? 10_000_000
                                                                                        : 1)),
                                                        new GenericArrayData(new int[1])))
                                        : null);
        assertThat(update.patches().get(0).wholeRows()).isNotEmpty();
        update.commit();

        assertThat(
                        Python.run(
                                """
                                import lance, sys
                                table = lance.dataset(sys.argv[1])
                                table.validate()
                                print(table._take_rows([6, 4, 2, 1, 0], columns=["id"])["id"].to_pylist())
                                """,
                                location.toString()))
                .isEqualTo("[9, 4, 2, 1, 0]");
        assertThat(
                        keysByLance7(
                                new ScanOptions.Builder()
                                        .filter(
                                                "_row_created_at_version = 1 AND"
                                                        + " _row_last_updated_at_version = 3")))
                .containsExactlyInAnyOrder(1L, 2L);
    }

    /** Comes between a checkpoint and its commit, and touches some of its keys. */
    private void interfere(int round, Random random, Set<Long> pending) throws Exception {
        Set<Long> keys = someKeys(random);
        pending.stream().filter(key -> key % 2 == 0).forEach(keys::add);
        String list = keys.stream().map(String::valueOf).collect(Collectors.joining(","));
        switch (round % 6) {
            case 0 -> assertThat(new Compactor(table, RULES).compactAll().removed()).isPositive();
            case 1 -> {
                DirectUpdate.delete(location, COLUMNS, row -> keys.contains(row.getLong(0)))
                        .commit();
                model.keySet().removeAll(keys);
            }
            case 2 -> {
                LANCE_DB.run(
                        OPEN
                                + "await"
                                + " t.mergeInsert('id').whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(args[1].split(',').map(id"
                                + " => ({id: BigInt(id), n: -1n})));",
                        directory,
                        list);
                long version = latest().version();
                keys.forEach(key -> changed(key, -1, version));
            }
            case 3 ->
                    assertThat(
                                    new Compactor(table, new CompactionRules(2, 1, 700, 1 << 30))
                                            .compactAll()
                                            .added())
                            .isPositive();
            case 4 -> {
                DirectUpdate.update(
                                location,
                                COLUMNS,
                                "n BIGINT",
                                row ->
                                        keys.contains(row.getLong(0))
                                                ? GenericRowData.of(-2L)
                                                : null)
                        .commit();
                long version = latest().version();
                keys.stream().filter(model::containsKey).forEach(key -> changed(key, -2, version));
            }
            default -> LANCE_DB.run(OPEN + "await t.optimize();", directory);
        }
    }

    @Test
    void appendedRowsAreCreatedAtTheirVersionAndARollbackFreesNoId() throws Exception {
        create();
        try (DirectJob job = DirectJob.of(location, COLUMNS)) {
            changed(5000, 1, job.put(5000L, 1L).commit());
        }
        check();
        OldVersions.restore(table, VersionChoice.of(1));
        model.remove(5000L);

        try (DirectJob job = job(false)) {
            changed(5001, 1, job.put(5001L, 1L).delete(3L, 0L).commit());
            model.remove(3L);
            check();
            changed(3, 2, job.put(3L, 2L).commit());
        }

        check();
    }

    @Test
    void aPurgeKeepsIdsAndVersions() throws Exception {
        create();
        try (DirectJob job = job(false)) {
            changed(7, 1, job.put(7L, 1L).delete(8L, 0L).commit());
            model.remove(8L);
        }

        assertThat(new Purge(table, RULES).run()).noneMatch(Purge.Finding::holdsValues);

        assertThat(latest().fragments()).allMatch(fragment -> fragment.deletions() == null);
        check();
    }
}
