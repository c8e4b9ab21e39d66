package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.zarr.format.ZarrJson;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Compares the source's rows with what xarray and zarr-python read. */
class FormatsTest {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS");

    private static JsonNode expected(String kind) throws Exception {
        return ZarrJson.parse(Files.readAllBytes(Stores.path("expected.json")), "expected.json")
                .path(kind);
    }

    @TestFactory
    Stream<DynamicTest> generatedStoresReadAsInXarray() throws Exception {
        Path matrix = Stores.path("matrix");
        assertThat(expected("matrix")).hasSize(14);
        return expected("matrix").properties().stream()
                .map(
                        store ->
                                DynamicTest.dynamicTest(
                                        store.getKey(),
                                        () ->
                                                compare(
                                                        matrix.resolve(store.getKey()),
                                                        store.getValue())));
    }

    @Test
    void publicArraysReadAsInZarrPython() throws Exception {
        if (!Files.isDirectory(Stores.PUBLIC)) {
            System.err.println("Skipping a test: there are no public stores in " + Stores.PUBLIC);
        }
        assumeTrue(Files.isDirectory(Stores.PUBLIC));
        assertThat(expected("public")).hasSizeGreaterThan(80);
        for (Map.Entry<String, JsonNode> array : expected("public").properties()) {
            compare(Path.of(array.getKey()), array.getValue());
        }
    }

    private static void compare(Path store, JsonNode columns) throws Exception {
        Scan scan = Stores.scan(store, "");
        List<String> names = scan.table().rowType().getFieldNames();
        assertThat(names).as("%s", store).containsExactlyInAnyOrderElementsOf(columns::fieldNames);
        List<List<Object>> rows = SourceDriver.of(scan).rows;
        int keys = scan.table().dimensions().size();
        for (int column = 0; column < names.size(); column++) {
            List<Integer> shown =
                    IntStream.concat(IntStream.range(0, keys), IntStream.of(column))
                            .boxed()
                            .toList();
            Stream<String> found =
                    rows.stream()
                            .map(
                                    row ->
                                            shown.stream()
                                                    .map(i -> spell(row.get(i)))
                                                    .toList()
                                                    .toString());
            Stream<String> wanted =
                    IntStream.range(0, columns.get(names.get(column)).size())
                            .mapToObj(
                                    row ->
                                            shown.stream()
                                                    .map(
                                                            i ->
                                                                    spell(
                                                                            columns.get(
                                                                                            names
                                                                                                    .get(
                                                                                                            i))
                                                                                    .get(row)))
                                                    .toList()
                                                    .toString());
            assertThat(found.sorted().toList())
                    .as("%s of %s", names.get(column), store)
                    .isEqualTo(wanted.sorted().toList());
        }
    }

    private static String spell(Object value) {
        String text =
                value instanceof JsonNode json
                        ? json.asText()
                        : value instanceof LocalDateTime time
                                ? TIME.format(time)
                                : String.valueOf(value);
        // xarray turns integers with a _FillValue into floats.
        return text.replaceFirst("\\.0+$", "");
    }

    @Test
    void aTrailingDimensionInSeveralChunksIsOneArray() throws Exception {
        Scan scan = Stores.scan(Stores.path("stores/nested.zarr"), "", "group", "inner/cells");
        assertThat(scan.table().rowType().asSummaryString())
                .isEqualTo("ROW<`x` DOUBLE, `edges` ARRAY<BIGINT>, `v` BIGINT>");
        assertThat(SourceDriver.of(scan).rows)
                .map(Object::toString)
                .containsExactlyInAnyOrder(
                        "[0.5, [0, 1], 5]", "[1.5, [1, 2], 6]", "[2.5, [2, 3], 7]");
    }

    @Test
    void rowsRunAlongTheDeclaredColumnsDimensionsOnly() throws Exception {
        Path weather = Stores.path("stores/weather.zarr");
        assertThat(SourceDriver.of(Stores.scan(weather, "elevation BIGINT")).rows).hasSize(8 * 9);
        assertThat(SourceDriver.of(Stores.scan(weather, "elevation BIGINT, station STRING")).rows)
                .hasSize(8 * 9 * 3);
    }

    @Test
    void unnamedDimensionsComeFromLengthsOrFromTheOption() throws Exception {
        assertThat(SourceDriver.of(Stores.scan(Stores.path("stores/unnamed.zarr"), "")).rows)
                .hasSize(6)
                .contains(List.of(10L, 2L, 5L));
        Path square = Stores.path("stores/square.zarr");
        assertThatThrownBy(() -> Stores.scan(square, ""))
                .hasMessageContainingAll(
                        "array 'v'", "ambiguous", "[column_key, row_key]", "'dimensions'");
        assertThat(
                        SourceDriver.of(
                                        Stores.scan(
                                                square, "", "dimensions", "row_key, column_key"))
                                .rows)
                .hasSize(4)
                .contains(List.of(10L, 0L, 2L));
    }

    @Test
    void aTimeCanBeDeclaredAsADateOrAsItsNumber() throws Exception {
        Path store = Stores.path("matrix/calendars-v3");
        assertThat(SourceDriver.of(Stores.scan(store, "standard DATE, `360_day` BIGINT")).rows)
                .contains(List.of(LocalDate.of(1999, 2, 28).toEpochDay(), 45L));
    }

    @Test
    void aFloatThatCannotBeNullIsNanWhereMissing() throws Exception {
        assertThat(
                        SourceDriver.of(
                                        Stores.scan(
                                                Stores.path("matrix/masks-v3"),
                                                "filled DOUBLE NOT NULL"))
                                .rows)
                .contains(List.of(Double.NaN))
                .doesNotContain(List.of(-9999.0));
    }
}
