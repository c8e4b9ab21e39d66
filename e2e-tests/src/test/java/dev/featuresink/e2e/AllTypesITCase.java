package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.AllTypes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(MiniClusterExtension.class)
class AllTypesITCase {
    private static final String ORDINARY_AND_EXTREME =
            """
            [{id: 1, flag: true, i8: 8, i16: 16, i64: 64, f32: 1.5, f64: 2.25,
              dec_small: 1234567890, dec_large: 12345678901234567890123456780123456789,
              code: 'SFO', text: 'Zürich 東京 🛫', digest: '0102', payload: '00ff03', born: 11324,
              time0: 45296000, time6: 45296789000, time9: 45296789000000,
              ts0: 978404645, ts3: 978404645123, ts6: 978404645123456, ts9: 978404645123456789,
              ltz3: 978404645123, ltz9: 978404645123456789, span: 90061001, age: 14,
              tags: ['a', 'b'], matrix: [[1, 2], [3]],
              place: {city: 'Paris', geo: {lat: 48.5, lon: 2.25}}, stops: [{name: 'ORD', wait: 30}],
              vec32: [1, 2, 3], vec16: [0.5, -2, 1024], vec64: [0.1, 0.2], vec8: [1, -1]},
             {id: 3, flag: false, i8: -128, i16: -32768, i64: -9223372036854775808,
              f32: -3.4028234663852886e38, f64: 5e-324,
              dec_small: -1, dec_large: -99999999999999999999999999999999999999,
              code: '   ', text: '', digest: '0000', payload: '', born: -1,
              time0: 0, time6: 86399999000, time9: 1000000,
              ts0: -1, ts3: -1, ts6: -1, ts9: -1, ltz3: -1, ltz9: -1, span: -1, age: -1,
              tags: [null, ''], matrix: [null, [], [null, 4]],
              place: {city: null, geo: null}, stops: [null, {name: null, wait: null}],
              vec32: [-1, 0, 0.25], vec16: [65504, -65504, 0], vec64: [-1, 1e300], vec8: [-128, 127]}]
            """;

    private static Path table;

    @BeforeAll
    static void write(@TempDir Path directory) throws Exception {
        table = directory.resolve("types.lance");
        Jobs.write(table.toString(), AllTypes.ROW_TYPE, AllTypes.rows(), AllTypes.OPTIONS);
    }

    @ParameterizedTest
    @EnumSource
    void outsideReadersFindEveryValue(OutsideReader reader) throws Exception {
        List<Map<String, Object>> rows = reader.read(table);
        // A scan gives only a blob's place in the file.
        rows.forEach(row -> row.remove("image"));

        assertThat(rows).hasSize(3);
        assertThat(List.of(rows.get(0), rows.get(2))).isEqualTo(Json.rows(ORDINARY_AND_EXTREME));
        assertThat(rows.get(1)).containsOnlyKeys(rows.get(0).keySet());
        rows.get(1).values().removeIf(Objects::isNull);
        assertThat(rows.get(1)).isEqualTo(Json.rows("[{id: 2}]").get(0));
    }

    @Test
    void pylanceFindsTheVectorTypesAndTheBlobs() throws Exception {
        String script =
                """
                import lance, sys
                table = lance.dataset(sys.argv[1])
                for name in ["vec32", "vec16", "vec64", "vec8"]:
                    kind = table.schema.field(name).type
                    print(kind.value_type, kind.list_size)
                print([blob.read().hex() for blob in table.take_blobs("image", indices=[0, 2])])
                """;
        assertThat(Python.run(script, table.toString()).lines())
                .containsExactly(
                        "float 3", "halffloat 3", "double 2", "int8 2", "['090807', '00']");
    }

    @Test
    void lanceDbReadsMaps(@TempDir Path directory) throws Exception {
        Path maps = directory.resolve("maps.lance");
        Map<String, String> options = Map.of("write.data-storage-version", "2.2");
        Jobs.write(maps.toString(), AllTypes.MAP_ROW_TYPE, AllTypes.mapRows(), options);

        String expected =
                """
                [{id: 1, scores: [{key: 'a', value: 1.5}], bag: [{key: 'x', value: 2}]},
                 {id: 2, scores: null, bag: null},
                 {id: 3, scores: [{key: 'b', value: null}], bag: []}]
                """;
        assertThat(OutsideReader.LANCEDB.read(maps)).isEqualTo(Json.rows(expected));
    }
}
