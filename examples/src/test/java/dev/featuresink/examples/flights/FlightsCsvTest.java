package dev.featuresink.examples.flights;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class FlightsCsvTest {
    private static final String HEADER = "date,delay,distance,origin,destination\n";
    private static final String FIRST = "2001-01-01 00:01:00,33,2176,LAS,PHL\n";
    private static final String SECOND = "2001-01-02 09:30:00,-13,215,ATL,SAV\n";
    private static final String PLAIN = HEADER + FIRST + SECOND;

    @TempDir private Path directory;

    private List<String> read(String text, Charset charset) throws IOException {
        Path file = Files.writeString(directory.resolve("flights.csv"), text, charset);
        return FlightsCsv.read(file).stream().map(FlightFeatures::toString).toList();
    }

    private static void assertBothFlights(List<String> flights) {
        assertThat(flights)
                .containsExactly(
                        "2001-01-01T00:01  33  2176  LAS  PHL  []",
                        "2001-01-02T09:30  -13  215  ATL  SAV  []");
    }

    static Stream<String> spellings() {
        return Stream.of(
                PLAIN,
                PLAIN.strip(),
                "\uFEFF" + PLAIN.replace("\n", "\r\n"),
                PLAIN.replace('\n', '\r'),
                "sep=;\n" + PLAIN.replace(',', ';').replace("33", "33,0"),
                PLAIN.replace(',', '\t'),
                PLAIN.replace(",", " , "),
                PLAIN.replaceAll("[^,\n]+", "\"$0\""),
                PLAIN.replace(HEADER, "Date,DELAY,Distance,Origin,Destination\n"),
                "\"Flights\" of 2001\n\n" + HEADER + "\n" + FIRST + ",,,,\n  \n" + SECOND + "\n",
                "note," + HEADER + "\"a,\nb\"," + FIRST + "," + SECOND,
                HEADER + SECOND + FIRST,
                HEADER + FIRST + "\uFEFF" + HEADER + SECOND,
                PLAIN.replace("2001-01-02 09:30:00", "2001/1/2 9:30").replace("01 00", "01T00"),
                PLAIN.replace("-13", "\u221213").replace("LAS", "las"));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void readsTheSameFlightsHoweverTheyAreSaved(String text) throws IOException {
        assertBothFlights(read(text, StandardCharsets.UTF_8));
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-16", "x-UTF-16LE-BOM", "windows-1252"})
    void readsOtherEncodings(String charset) throws IOException {
        assertBothFlights(read(PLAIN.replace("\n", ",café\n"), Charset.forName(charset)));
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments("", "no header"),
                arguments(FIRST, "no header"),
                arguments(HEADER, "no flights"),
                arguments(PLAIN.replace("delay", "late"), "no header with the columns [delay]"),
                arguments("delay," + HEADER, "line 1 has the column 'delay' twice"),
                arguments("\n" + PLAIN.replace("-13", "n/a"), "line 4 has the delay 'n/a'"),
                arguments(PLAIN.strip().replace("-13", ""), "line 3 has no delay"),
                arguments(PLAIN.replace("2176", "2.000"), "line 2 has the distance '2.000'"),
                arguments(PLAIN.replace("2176", "2,176"), "line 2 has 6 values"),
                arguments(PLAIN.replace(",PHL", ""), "line 2 has no destination"),
                arguments(PLAIN.replace("LAS", "L?S"), "line 2 has the origin 'L?S'"),
                arguments(PLAIN.replace("2001-01-02", "01/02/2001"), "line 3 has the date '01/02"),
                arguments(PLAIN.replace("01-02", "02-30"), "line 3 has the date '2001-02-30"),
                arguments(PLAIN.replace("ATL", "\"ATL"), "line 3"));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void namesWhatIsWrong(String text, String message) {
        assertThatThrownBy(() -> read(text, StandardCharsets.UTF_8))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("flights.csv", message);
    }

    @Test
    void namesAMissingFile() {
        assertThatThrownBy(() -> FlightsCsv.read(directory.resolve("absent.csv")))
                .hasMessageContainingAll("no file", "absent.csv");
    }
}
