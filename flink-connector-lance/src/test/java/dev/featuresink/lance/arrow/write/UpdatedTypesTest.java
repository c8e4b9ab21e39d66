package dev.featuresink.lance.arrow.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.commit.Publisher;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.DirectUpdate;
import dev.featuresink.lance.update.Statement;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * An UPDATE of random columns of random types keeps every other value, also through a compaction.
 */
class UpdatedTypesTest {
    private static final int SEEDS = Integer.getInteger("update.seeds", 6);
    private static final CompactionRules RULES = new CompactionRules(2, 0, 1 << 20, 1 << 30);

    @ParameterizedTest
    @EnumSource
    void everyTypeReadsBackAsItWasSet(FileFormat format, @TempDir Path directory) throws Exception {
        for (int seed = 0; seed < SEEDS; seed++) {
            check(seed, format, directory.resolve("table-" + seed));
        }
    }

    private static void check(int seed, FileFormat format, Path path) throws Exception {
        Random random = new Random(new Random(seed).nextLong() + format.ordinal());
        RandomTable table = RandomTable.of(random, format);
        RandomRows source = new RandomRows(random, table);
        TableLoader loader = TableLoader.of(DirectJob.at(path));
        int rows = RandomTable.pick(random, List.of(4, 30, 300));
        int[] set =
                IntStream.range(0, table.rowType().getFieldCount())
                        .filter(i -> i == 0 || random.nextBoolean())
                        .toArray();
        RowType columns =
                new RowType(IntStream.of(set).mapToObj(table.rowType().getFields()::get).toList());
        List<Map<Object, Object>> expected = new ArrayList<>();
        try (LanceTable stored = loader.load()) {
            new Publisher(stored).create(table.layout());
            try (DirectJob job =
                    DirectJob.of(
                            loader.location(),
                            new LayoutRequest(table.rowType(), Map.of(), null),
                            DirectJob.LIMITS)) {
                for (int row = 0; row < rows; row++) {
                    RandomRows.Sample sample = source.next();
                    job.write((RowData) sample.flink());
                    expected.add(new HashMap<>((Map<?, ?>) sample.stored()));
                    if (row == rows / 2 || row == rows - 1) {
                        job.commit();
                    }
                }
            }
            // Without columns to read, the rows are told apart by counting them.
            AtomicInteger seen = new AtomicInteger();
            DirectUpdate.delete(loader.location(), "", row -> seen.getAndIncrement() == 0).commit();
            expected.remove(0);
            if (columns.getFieldNames().stream()
                    .anyMatch(
                            name ->
                                    table.layout()
                                            .schema()
                                            .findField(name)
                                            .toString()
                                            .matches(".*(Time|Duration)\\((MICRO|NANO).*"))) {
                assertThatThrownBy(
                                () ->
                                        Statement.update(loader, columns, 0)
                                                .check(stored.latestState().orElseThrow()))
                        .hasMessageContaining("no type of Flink holds all its values");
                return;
            }
            Iterator<Map<Object, Object>> next = expected.iterator();
            DirectUpdate update =
                    DirectUpdate.write(
                            Statement.update(loader, columns, 0),
                            "",
                            old -> {
                                Map<Object, Object> row = next.next();
                                if (next.hasNext() && random.nextBoolean()) {
                                    return null;
                                }
                                RandomRows.Sample sample = source.next();
                                columns.getFieldNames()
                                        .forEach(
                                                name ->
                                                        row.put(
                                                                name,
                                                                ((Map<?, ?>) sample.stored())
                                                                        .get(name)));
                                return ProjectedRowData.from(set)
                                        .replaceRow((RowData) sample.flink());
                            });
            if (seed % 2 == 0) {
                new Compactor(stored, RULES).compactAll();
            }

            assertThat(update.commit().skipped()).isZero();

            // A compaction puts all columns into one file again, which Lance's file reader can
            // read.
            DirectUpdate.delete(loader.location(), "", row -> seen.getAndIncrement() == rows)
                    .commit();
            expected.remove(0);
            new Compactor(stored, RULES).compactAll();
            List<PendingFile> files =
                    stored.latest().orElseThrow().fragments().stream()
                            .map(
                                    fragment ->
                                            new PendingFile(
                                                    fragment.files().get(0),
                                                    fragment.rows(),
                                                    fragment.bytes()))
                            .toList();
            List<Map<String, Object>> actual = DataFiles.read(path, files);
            assertThat(actual.size()).as("rows of seed %d", seed).isEqualTo(expected.size());
            for (int i = 0; i < expected.size(); i++) {
                assertThat((Object) actual.get(i))
                        .as("row %d of seed %d, %s", i, seed, table.layout())
                        .isEqualTo(expected.get(i));
            }
        }
    }
}
