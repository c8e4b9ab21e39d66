package dev.featuresink.lance.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The default encodings of INT and timestamp columns, in a file of several pages. A file's first
 * rows choose its encodings, so many columns change their kind of values later on.
 */
class DefaultEncodingsTest {
    /** A page of INTs ends after about two million values. */
    private static final int ROWS = 2_200_000;

    private static final int TURN = 300_000;
    private static final long START = 1_700_000_000_000L;

    @TempDir Path directory;

    private final SplittableRandom random = new SplittableRandom(1);

    private final List<IntFunction<Integer>> integers =
            List.of(
                    i -> random.nextInt(10) == 0 ? null : random.nextInt(200) - 30,
                    i ->
                            i < TURN
                                    ? Integer.valueOf(-1)
                                    : i < 7 * TURN ? null : (Integer) random.nextInt(),
                    i -> i % 5000 == 0 ? Integer.valueOf(Integer.MIN_VALUE + i) : null,
                    i -> i < TURN ? i : -i / 300);

    private final List<IntFunction<Long>> times =
            List.of(
                    i -> i % 1001 == 0 ? null : START + i / 11 * 60_000L,
                    i -> i < TURN ? START + i / 700 : random.nextLong(-START, START),
                    i -> i < 5 * TURN ? null : START + i,
                    i ->
                            i < TURN
                                    ? Long.valueOf(START + i)
                                    : i % 3 == 0 ? null : Long.valueOf(-START));

    @ParameterizedTest
    @EnumSource(names = {"V2_1", "V2_2"})
    void everyReaderGetsTheValuesBeforeAndAfterACompaction(FileFormat format) throws Exception {
        RowType type =
                AllTypes.rowType(
                        "id INT NOT NULL, k INT, i1 INT, i2 INT, i3 INT, t0 TIMESTAMP(3), t1"
                                + " TIMESTAMP(3), t2 TIMESTAMP(3), t3 TIMESTAMP_LTZ(3)");
        TablePlan plan = new TablePlan(0, format, type, Map.of(), ROWS, 2 * ROWS, true);
        Connector connector = new Connector(plan, table());
        Model model = new Model(plan, ROWS);
        long[] sums = new long[integers.size() + times.size()];
        try (DirectJob sink = connector.openSink(false)) {
            for (int id = 0; id < ROWS; id++) {
                GenericRowData row = new GenericRowData(type.getFieldCount());
                row.setField(TablePlan.ID, id);
                for (int i = 0; i < sums.length; i++) {
                    Number value =
                            i < integers.size()
                                    ? integers.get(i).apply(id)
                                    : (Number) times.get(i - integers.size()).apply(id);
                    row.setField(
                            i + 1,
                            value instanceof Long millis
                                    ? TimestampData.fromEpochMillis(millis)
                                    : value);
                    sums[i] += (2L * id + 1) * (value == null ? 7 : value.longValue());
                }
                model.put(row);
                sink.write(row);
                if (id == ROWS - 1000 || id == ROWS - 1) {
                    sink.commit();
                }
            }
        }
        LanceDb lanceDb = new LanceDb(OutsidePrograms.nodeModulesWith("@lancedb/lancedb"));
        try {
            check(connector, model, lanceDb, format, sums);
            assertThat(connector.compact()).isTrue();
            check(connector, model, lanceDb, format, sums);
        } finally {
            lanceDb.close();
        }
    }

    private Path table() {
        return directory.resolve("t.lance");
    }

    private void check(
            Connector connector, Model model, LanceDb lanceDb, FileFormat format, long[] sums)
            throws Exception {
        Model.Comparison ours = model.new Comparison(id -> true, true);
        connector.scan(null, row -> ours.accept(model.digest(row)));
        ours.finish();

        Model.Comparison theirs = model.new Comparison(id -> true, false);
        lanceDb.scan(table(), sums.length + 1, theirs::accept);
        theirs.finish();

        // The tests' pylance is older than format 2.2.
        if (format == FileFormat.V2_1) {
            String printed =
                    Python.run(
                            """
                            import sys, lance, pyarrow as pa
                            ids, *columns = [c.cast(pa.int64()).fill_null(7).to_numpy() for c in lance.dataset(sys.argv[1]).to_table().columns]
                            print([int(((2 * ids + 1) * values).sum()) for values in columns])
                            """,
                            table().toString());
            assertThat(printed.strip()).isEqualTo(Arrays.toString(sums));
        }
    }
}
