package dev.featuresink.lance.arrow.write;

import static dev.featuresink.lance.testing.AllTypes.rowType;
import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LanceRules;
import dev.featuresink.lance.schema.LayoutRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DefaultCompressionTest {
    private static final int ROWS = 20_000;

    @TempDir Path table;

    private static List<String> compressions(
            String columns, Map<String, ColumnOptions> options, FileFormat format) {
        return new LayoutRequest(rowType(columns), options, format)
                .resolve(null, "t").schema().getFields().stream()
                        .map(field -> field.getMetadata().getOrDefault(LanceRules.COMPRESSION, "-"))
                        .toList();
    }

    @Test
    void coversBigintsAndTimestampsThatHaveNoOptionExceptInFormat20() {
        String columns = "a BIGINT, b TIMESTAMP(3), c TIMESTAMP_LTZ(9), d INT, e DOUBLE, f BIGINT";
        Map<String, ColumnOptions> options =
                Map.of("f", new ColumnOptions(null, false, false, "none"));

        assertThat(compressions(columns, options, FileFormat.V2_1))
                .containsExactly("lz4", "lz4", "lz4", "-", "-", "none");
        assertThat(compressions(columns, options, FileFormat.V2_0))
                .containsExactly("-", "-", "-", "-", "-", "none");
    }

    @ParameterizedTest
    @EnumSource(names = {"V2_1", "V2_2"})
    void aGrowingTimeTakesUnderAByteAndReadsBack(FileFormat format) throws Exception {
        List<Long> values = values(i -> 1_700_000_000_000L + i);
        List<PendingFile> files = write(values, format);

        assertThat(files.get(0).bytes()).isLessThan(ROWS);
        assertThat(DataFiles.read(table, files).stream().map(row -> row.get("v")).toList())
                .isEqualTo(values);
    }

    /** Lance chooses the encoding beneath the compression by the values. */
    @Test
    void pylanceReadsEveryPatternOfValues() throws Exception {
        Random random = new Random(1);
        List<LongFunction<Long>> patterns =
                List.of(
                        i -> i,
                        i -> 7L,
                        i -> null,
                        i -> -i / 3,
                        i -> i / 1000,
                        i -> random.nextLong(),
                        i -> random.nextLong(10),
                        i -> random.nextLong(1L << 40),
                        i -> random.nextBoolean() ? Long.MIN_VALUE : Long.MAX_VALUE,
                        i -> random.nextInt(10) == 0 ? null : i,
                        i -> random.nextInt(1000) == 0 ? i : null);
        List<String> paths = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (LongFunction<Long> pattern : patterns) {
            List<Long> values = values(pattern);
            List<PendingFile> files = write(values, FileFormat.V2_1);
            assertThat(DataFiles.read(table, files).stream().map(row -> row.get("v")).toList())
                    .isEqualTo(values);
            paths.add(table.resolve("data").resolve(files.get(0).name()).toString());
            expected.add(values.toString());
        }

        String printed =
                Python.run(
                        """
                        import json, sys
                        from lance.file import LanceFileReader
                        for path in sys.argv[1:]:
                            print(json.dumps(LanceFileReader(path).read_all().to_table()["v"].to_pylist()))
                        """,
                        paths.toArray(String[]::new));

        assertThat(printed.lines().toList()).isEqualTo(expected);
    }

    private static List<Long> values(LongFunction<Long> pattern) {
        return LongStream.range(0, ROWS).mapToObj(pattern).toList();
    }

    private List<PendingFile> write(List<Long> values, FileFormat format) throws IOException {
        RowType type = rowType("v BIGINT");
        FileLayout layout = new LayoutRequest(type, Map.of(), format).resolve(null, "t");
        List<RowData> rows = values.stream().<RowData>map(GenericRowData::of).toList();
        return DataFiles.write(table, type, layout, DataFiles.DEFAULTS, rows);
    }
}
