package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Appends to tables that pylance made, whose types and column order differ from the sink's own. */
@ExtendWith(MiniClusterExtension.class)
class PylanceTablesITCase {
    private static final String CREATE =
            """
            import lance, pyarrow as pa, sys
            rows = pa.table({
                "embedding": pa.array([[1, 2]], pa.list_(pa.float32(), 2)),
                "seen": pa.array([1000], pa.timestamp("us", "Europe/Paris")),
                "name": pa.array(["first"], pa.large_string()),
                "home": pa.array([{"city": "Oslo", "tags": ["a"]}]),
                "id": pa.array([1], pa.int64()),
            })
            lance.write_dataset(rows, sys.argv[1], data_storage_version=sys.argv[2],
                                enable_stable_row_ids=sys.argv[3] == "true")
            """;
    private static final String DESCRIBE =
            """
            import lance, sys
            table = lance.dataset(sys.argv[1])
            table.validate()
            print(table.schema == table.checkout_version(1).schema, table.data_storage_version)
            print(table.to_table(columns=["id"], with_row_id=True)["_rowid"].to_pylist())
            """;

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"2.0; false; [0, 4294967296, 4294967297]", "2.1; true; [0, 1, 2]"})
    void keepsTheTablesTypesFormatAndRowIds(
            String format, String stableRowIds, String rowIds, @TempDir Path directory)
            throws Exception {
        Path table = directory.resolve("users.lance");
        Python.run(CREATE, table.toString(), format, stableRowIds);

        Jobs.sql(
                Jobs.createTable(
                        "id BIGINT, name STRING, home ROW<city STRING, tags ARRAY<STRING>>,"
                                + " seen TIMESTAMP_LTZ(6), embedding ARRAY<FLOAT>",
                        table.toString(),
                        Map.of()),
                """
                INSERT INTO t
                SELECT id, name, ROW(city, ARRAY[city]), TO_TIMESTAMP_LTZ(id, 3), ARRAY[id, -id]
                FROM (VALUES (2, 'Zoë', 'Lyon'), (3, CAST(NULL AS STRING), 'Rome')) AS v (id, name, city)
                """);

        String expected =
                """
                [{id: 1, name: 'first', home: {city: 'Oslo', tags: ['a']}, seen: 1000, embedding: [1, 2]},
                 {id: 2, name: 'Zoë', home: {city: 'Lyon', tags: ['Lyon']}, seen: 2000, embedding: [2, -2]},
                 {id: 3, name: null, home: {city: 'Rome', tags: ['Rome']}, seen: 3000, embedding: [3, -3]}]
                """;
        assertThat(OutsideReader.PYLANCE.read(table)).isEqualTo(Json.rows(expected));
        assertThat(Python.run(DESCRIBE, table.toString()).lines())
                .containsExactly("True " + format, rowIds);
    }
}
