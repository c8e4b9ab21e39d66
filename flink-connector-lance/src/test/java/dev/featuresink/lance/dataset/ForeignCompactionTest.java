package dev.featuresink.lance.dataset;

import static dev.featuresink.lance.dataset.SparseListsTest.compact;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.maintenance.Compactor;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compaction keeps the values of pylance's tables that Lance's own compaction would change. */
class ForeignCompactionTest {
    private static final String IMPORTS = "import lance, pyarrow as pa, sys\npath = sys.argv[1]\n";

    @TempDir Path table;

    private String python(String script, String... arguments) throws Exception {
        return Python.run(IMPORTS + script.formatted((Object[]) arguments), table.toString());
    }

    @ParameterizedTest
    @ValueSource(strings = {"2.0", "2.1"})
    void blobsAfterAnEmptyOneKeepTheirBytes(String format) throws Exception {
        python(
                """
                blob = pa.field("b", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
                rows = pa.table(
                    {"id": range(8), "b": [b"aa", b"", b"bb", b"cc", b"dd", b"", b"ee", b"ff"]},
                    schema=pa.schema([("id", pa.int64()), blob]))
                lance.write_dataset(rows, path, data_storage_version="%s", max_rows_per_file=4)
                """,
                format);

        assertThat(compact(table)).isEqualTo(new Compactor.Result(2, 1));
        assertThat(
                        python(
                                """
                                table = lance.dataset(path)
                                print([table.take_blobs("b", indices=[i])[0].read() if blob["size"] else b""
                                       for i, blob in enumerate(table.to_table()["b"].to_pylist())])
                                """))
                .isEqualTo("[b'aa', b'', b'bb', b'cc', b'dd', b'', b'ee', b'ff']");
    }

    /** A sparse list, which rules out Lance's own compaction, beside a column named {@code c}. */
    private void writeSparseListBeside(String column) throws Exception {
        python(
                """
                import decimal
                n = 30000
                rows = pa.table({"l": [[i] * 8 if i < 5000 else None for i in range(n)], "c": %s})
                lance.write_dataset(rows, path, data_storage_version="2.1", max_rows_per_file=5000)
                lance.dataset(path).delete("l IS NOT NULL AND l[1] %%%% 7 = 0")
                """
                        .formatted(column));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "pa.array([str(i // 3000) for i in range(n)]).dictionary_encode()",
                "pa.array([f'[{i}, 0.5]' if i & 3 else None for i in range(n)], pa.json_())",
                "pa.StructArray.from_arrays([pa.array([str(i & 7) for i in"
                        + " range(n)]).dictionary_encode()], ['d'])",
                "pa.StructArray.from_arrays([pa.array(range(n), pa.uint16()), pa.nulls(n),"
                    + " pa.array([decimal.Decimal(i) for i in range(n)], pa.decimal256(50, 0)),"
                    + " pa.array(map(str, range(n)), pa.large_string()), pa.array([[i, 1] for i in"
                    + " range(n)], pa.list_(pa.float32(), 2))], list('abcde'))",
                "pa.array([[[i, 1]] if i < 9 else [] for i in range(n)],"
                        + " pa.large_list(pa.list_(pa.int8(), 2)))"
            })
    void typesThatTheSinkDoesNotWriteAreCopied(String column) throws Exception {
        writeSparseListBeside(column);

        assertThat(compact(table).removed()).isEqualTo(6);
        assertThat(
                        python(
                                """
                                before, after = lance.dataset(path, 2), lance.dataset(path)
                                print(after.version, before.to_table().to_pylist() == after.to_table().to_pylist())
                                """))
                .isEqualTo("3 True");
    }

    @Test
    void aTypeThatNeitherWriterCanCopyIsRefused() throws Exception {
        writeSparseListBeside(
                "pa.StructArray.from_arrays([pa.array(range(n))], fields=[pa.field('x', pa.int64(),"
                        + " metadata={'lance-encoding:structural-encoding': 'fullzip'})])");

        assertThatThrownBy(() -> compact(table))
                .hasMessageContainingAll("can't be compacted safely", "column 'c'");
    }
}
