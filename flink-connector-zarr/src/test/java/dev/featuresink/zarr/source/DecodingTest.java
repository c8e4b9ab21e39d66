package dev.featuresink.zarr.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.testing.Python;
import dev.featuresink.zarr.format.ZarrJson;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds each decoding rule against xarray, on the stores of {@code decoding-stores.py}. */
class DecodingTest {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS");

    @TempDir private static Path directory;

    @BeforeAll
    static void writeStores() throws Exception {
        Python.runWithZarr(Stores.resource("decoding-stores.py"), directory.toString());
    }

    private static ObjectNode inXarray() throws Exception {
        return ZarrJson.parse(Files.readAllBytes(directory.resolve("expected.json")), "expected");
    }

    /** The values of the column {@code v}, in the store's order. */
    private static List<Object> read(String store, String columns) throws Exception {
        Scan scan = Stores.scan(directory.resolve(store), columns);
        int column = scan.table().rowType().getFieldIndex("v");
        try (SourceDriver run = new SourceDriver(scan, 1, null)) {
            run.drain();
            return run.rows.stream().map(row -> row.get(column)).toList();
        }
    }

    /** One spelling for our values and xarray's, which has floats for integers with a marker. */
    private static String spell(Object value) {
        if (value instanceof List<?> || (value instanceof JsonNode json && json.isArray())) {
            List<String> parts = new ArrayList<>();
            ((Iterable<?>) value).forEach(part -> parts.add(spell(part)));
            return parts.toString();
        }
        if (value instanceof LocalDateTime time) {
            return TIME.format(time);
        }
        String text = value instanceof JsonNode json ? json.asText() : String.valueOf(value);
        if (text.matches("-?\\d[\\d.E-]*")) {
            return new BigDecimal(text).stripTrailingZeros().toPlainString();
        }
        return text.matches(".* \\d\\d:\\d\\d:\\d\\d") ? text + ".000000000" : text;
    }

    @TestFactory
    Stream<DynamicTest> eachRuleGivesXarraysValues() throws Exception {
        ObjectNode expected = inXarray();
        assertThat(expected).hasSizeGreaterThan(100);
        return expected.properties().stream()
                .filter(rule -> !rule.getKey().matches("overlooked-.*|near-fractions"))
                .map(rule -> DynamicTest.dynamicTest(rule.getKey(), () -> compare(rule)));
    }

    private static void compare(Map.Entry<String, JsonNode> rule) throws Exception {
        assertThat(spell(read(rule.getKey(), "")))
                .as(rule.getKey())
                .isEqualTo(spell(rule.getValue()));
    }

    /** xarray multiplies up to nanoseconds in a double, which adds noise below a microsecond. */
    @Test
    void fractionalTimesAreWithinAMicrosecondOfXarrays() throws Exception {
        JsonNode expected = inXarray().get("near-fractions");
        List<Object> times = read("near-fractions", "");
        assertThat(times).hasSize(expected.size());
        for (int i = 0; i < times.size(); i++) {
            assertThat((LocalDateTime) times.get(i))
                    .isCloseTo(
                            LocalDateTime.parse(expected.get(i).asText(), TIME),
                            within(999, ChronoUnit.NANOS));
        }
    }

    @ParameterizedTest
    @CsvSource({"double-marker", "signed-marker", "attribute", "quoted-marker"})
    void aDeclaredMarkerMasksEvenWhereXarrayOverlooksIt(String name) throws Exception {
        assertThat(inXarray().get("overlooked-" + name).get(0).isNumber()).isTrue();
        assertThat(spell(read("overlooked-" + name, ""))).isEqualTo("[null, 1]");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    bounds-inherit-units-v3 | v ARRAY<BIGINT>         | [[58, 59], [59, 60]]
                    bounds-inherit-units-v2 | v BIGINT                | [58, 59, 59, 60]
                    boolean-i4              | v INT                   | [0, 1, 2]
                    boolean-u1              | v SMALLINT              | [0, 1, 2]
                    signed-1                | v SMALLINT              | [1, -2, -128]
                    characters              | v STRING, letter BIGINT | [a, b, , , c, ]
                    characters              | v ARRAY<STRING>         | [[a, b], [, ], [c, ]]
                    """)
    void aTableMayDeclareTheStoredForm(String store, String columns, String values)
            throws Exception {
        assertThat(spell(read(store, columns))).isEqualTo(values);
    }

    @Test
    void encodedTextThatIsDeclaredAsBytesKeepsItsBytes() throws Exception {
        assertThat(read("bytes-of-any-length", "v BYTES").get(0))
                .isEqualTo(new byte[] {(byte) 0xe9});
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    required-extension      | unknown fields [extra]
                    unmarked-extension      | unknown fields [extra]
                    unknown-field           | unknown fields [extra]
                    fill-value-out-of-range | fill value 70000 is no int16
                    unknown-byte-order      | byte order 'middle'
                    """)
    void whatZarrPythonRefusesIsRefusedAtPlanning(String store, String reason) {
        assertThatThrownBy(() -> Stores.scan(directory.resolve(store), ""))
                .hasMessageContainingAll("array 'v'", reason);
    }

    @ParameterizedTest
    @CsvSource({
        "bz2-9-v2, not valid bzip2",
        "adler32-v2, adler32 checksum",
        "adler32-end-v2, adler32 checksum",
        "crc32-v2, crc32 checksum",
        "fletcher32-v2, fletcher32 checksum"
    })
    void aChangedOrShortenedChunkIsAnError(String store, String reason, @TempDir Path copy)
            throws Exception {
        Path chunk = Stores.copy(directory.resolve(store), copy).resolve("v/0");
        byte[] whole = Files.readAllBytes(chunk);
        byte[] changed = whole.clone();
        changed[1000] ^= 1;
        for (byte[] damaged : List.of(changed, Arrays.copyOf(whole, whole.length - 3))) {
            Files.write(chunk, damaged);
            assertThatThrownBy(() -> SourceDriver.of(Stores.scan(copy, "")))
                    .cause()
                    .hasMessageContainingAll("chunk v/0", reason);
        }
    }

    @Test
    void aGroupWithARequiredExtensionIsRefused(@TempDir Path copy) throws Exception {
        Path file = Stores.copy(directory.resolve("whole-scale"), copy).resolve("zarr.json");
        ObjectNode root = ZarrJson.parse(Files.readAllBytes(file), "root");
        root.putObject("extra").put("must_understand", true);
        Files.write(file, ZarrJson.toBytes(root));
        assertThatThrownBy(() -> Stores.scan(copy, ""))
                .hasMessageContainingAll("Can't use group", "unknown fields [extra]");
    }
}
