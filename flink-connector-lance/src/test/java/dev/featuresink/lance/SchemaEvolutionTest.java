package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.Dataset;

/** Jobs whose columns differ from the table's. */
class SchemaEvolutionTest {
    @TempDir Path directory;

    private DirectJob job(String columns, boolean addsColumns, String... key) throws IOException {
        Map<String, ColumnOptions> options =
                columns.contains("v ARRAY")
                        ? Map.of("v", new ColumnOptions(2, false, false, null))
                        : Map.of();
        return DirectJob.of(
                DirectJob.at(directory),
                new LayoutRequest(AllTypes.rowType(columns), options, null, addsColumns),
                DirectJob.LIMITS,
                key);
    }

    private List<String> rows() {
        return LanceTables.rows(directory.toString()).stream().map(Object::toString).toList();
    }

    @Test
    void newColumnsAreAddedAndFilesOfTheOldSchemaStillCommit() throws Exception {
        try (DirectJob old = job("id BIGINT, name STRING", false, "id")) {
            old.put(1L, "a").put(2L, "a").commit();
            Committable pending = old.put(2L, "b").barrier();
            try (DirectJob wider =
                    job("v ARRAY<FLOAT>, id BIGINT, r ROW<x INT>, name STRING", true, "id")) {
                wider.put(new float[] {1, 2}, 3L, AllTypes.row(7), "c").commit();
            }
            old.commit(pending);
        }
        assertThat(rows())
                .containsExactlyInAnyOrder(
                        "{id=1, name=a, v=null, r=null}",
                        "{id=2, name=b, v=null, r=null}",
                        "{id=3, name=c, v=[1.0, 2.0], r={x=7}}");
        assertThat(
                        LanceTables.with(directory.toString(), Map.of(), Dataset::getSchema)
                                .findField("v")
                                .getType())
                .isEqualTo(new ArrowType.FixedSizeList(2));
    }

    @Test
    void aJobThatLacksANullableColumnWritesNulls() throws Exception {
        try (DirectJob full = job("a INT, id BIGINT NOT NULL, z STRING", false)) {
            full.put(1, 1L, "z").commit();
        }
        try (DirectJob narrow = job("id BIGINT NOT NULL", false)) {
            narrow.put(2L).commit();
        }
        assertThat(rows()).containsExactly("{a=1, id=1, z=z}", "{a=null, id=2, z=null}");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    id BIGINT, more INT | false | 'add-columns' would add it
                    id BIGINT, more INT NOT NULL | true | Only a top-level column that takes nulls
                    id BIGINT, r ROW<x INT, y INT> | true | 'r.y' is in the job, but not in the table
                    id BIGINT, m MAP<INT, INT> | true | needs file format 2.2
                    id INT | true | 'id' is INT in the job, but Int(64, true) in the table
                    r ROW<x INT> | true | is in the table, but not in the job, and takes no nulls
                    """)
    void anythingLossyIsRefusedWithTheDifference(
            String columns, boolean addsColumns, String message) throws Exception {
        try (DirectJob first = job("id BIGINT NOT NULL, r ROW<x INT>", false)) {
            first.put(1L, null).commit();
        }
        assertThatThrownBy(() -> job(columns, addsColumns))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContaining(message);
    }
}
