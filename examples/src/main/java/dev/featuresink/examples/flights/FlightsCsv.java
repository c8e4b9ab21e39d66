package dev.featuresink.examples.flights;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.format.ResolverStyle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** Reads flights from CSV as people and spreadsheets save it, and refuses what is ambiguous. */
final class FlightsCsv {
    private static final List<String> COLUMNS =
            List.of("date", "delay", "distance", "origin", "destination");
    private static final List<Character> DELIMITERS = List.of(',', ';', '\t', '|');
    private static final int MAX_LINES_ABOVE_HEADER = 20;
    // Not 1.000 or 1,000, which is one or a thousand depending on the country.
    private static final Pattern WHOLE_NUMBER = Pattern.compile("([+-]?\\d{1,9})([.,]00?)?");
    private static final DateTimeFormatter DATE =
            DateTimeFormatter.ofPattern("uuuu-M-d H:mm[:ss[.SSS]]", Locale.ROOT)
                    .withResolverStyle(ResolverStyle.STRICT);

    private FlightsCsv() {}

    /** The flights, without features yet, in time order. */
    static List<FlightFeatures> read(Path file) throws IOException {
        if (!Files.exists(file) || Files.isDirectory(file)) {
            throw new IOException("There is no file " + file + ". Name a CSV file with --input.");
        }
        try {
            List<FlightFeatures> flights = parse(decode(file));
            if (flights.isEmpty()) {
                throw new IllegalArgumentException("it has a header, but no flights.");
            }
            flights.sort(Comparator.comparing(FlightFeatures::date));
            return flights;
        } catch (IllegalArgumentException | UncheckedIOException e) {
            throw new IOException("Can't read " + file + ": " + e.getMessage(), e);
        }
    }

    private static String decode(Path file) throws IOException {
        try (BOMInputStream bytes =
                BOMInputStream.builder()
                        .setPath(file)
                        .setByteOrderMarks(
                                ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                        .get()) {
            // The columns that are read are ASCII, so UTF-8 also serves for Windows code pages.
            String charset = Objects.requireNonNullElse(bytes.getBOMCharsetName(), "UTF-8");
            return new String(bytes.readAllBytes(), Charset.forName(charset));
        }
    }

    private static List<FlightFeatures> parse(String text) throws IOException {
        List<String> lines = text.lines().limit(MAX_LINES_ABOVE_HEADER + 1).toList();
        List<String> fewestMissing = COLUMNS;
        for (int above = 0; above < lines.size(); above++) {
            for (char delimiter : DELIMITERS) {
                List<String> cells =
                        List.of(lines.get(above).split(Pattern.quote(String.valueOf(delimiter))));
                List<String> missing = new ArrayList<>(COLUMNS);
                missing.removeAll(names(cells));
                if (missing.isEmpty()) {
                    // Titles become blank lines, which keeps the line numbers.
                    String rest = text.lines().skip(above).collect(Collectors.joining("\n"));
                    return parseRecords("\n".repeat(above) + rest + "\n", delimiter);
                }
                fewestMissing = missing.size() < fewestMissing.size() ? missing : fewestMissing;
            }
        }
        throw new IllegalArgumentException(
                "it has no header with the columns %s. Save it as CSV that starts with %s."
                        .formatted(fewestMissing, String.join(",", COLUMNS)));
    }

    private static List<FlightFeatures> parseRecords(String text, char delimiter)
            throws IOException {
        CSVFormat format =
                CSVFormat.DEFAULT
                        .builder()
                        .setDelimiter(delimiter)
                        .setIgnoreSurroundingSpaces(true)
                        .get();
        List<FlightFeatures> flights = new ArrayList<>();
        List<String> header = List.of();
        try (CSVParser records = CSVParser.parse(text, format)) {
            for (CSVRecord record : records) {
                List<String> cells = record.stream().map(FlightsCsv::strip).toList();
                if (cells.stream().allMatch(String::isEmpty)) {
                    continue;
                }
                Line line = new Line(records.getCurrentLineNumber(), header, cells);
                // Files that were joined repeat their header.
                if (names(cells).containsAll(COLUMNS)) {
                    header = line.asHeader();
                } else {
                    flights.add(line.asFlight());
                }
            }
        }
        return flights;
    }

    private static List<String> names(List<String> cells) {
        return cells.stream()
                .map(cell -> strip(cell.replace("\"", "")).toLowerCase(Locale.ROOT))
                .toList();
    }

    private static String strip(String cell) {
        return cell.replace('\u00A0', ' ').replace("\uFEFF", "").strip();
    }

    private record Line(long number, List<String> header, List<String> cells) {
        List<String> asHeader() {
            List<String> names = names(cells);
            for (String column : COLUMNS) {
                if (Collections.frequency(names, column) > 1) {
                    throw error("has the column '" + column + "' twice. Remove one.");
                }
            }
            return names;
        }

        FlightFeatures asFlight() {
            if (cells.stream().skip(header.size()).anyMatch(cell -> !cell.isEmpty())) {
                throw error(
                        "has %d values, but the header has %d: %s. Quote values that hold the delimiter."
                                .formatted(cells.size(), header.size(), cells));
            }
            return new FlightFeatures(
                    date(),
                    wholeNumber("delay"),
                    wholeNumber("distance"),
                    airport("origin"),
                    airport("destination"),
                    new float[0]);
        }

        private LocalDateTime date() {
            try {
                return LocalDateTime.parse(cell("date").replace('T', ' ').replace('/', '-'), DATE);
            } catch (DateTimeParseException e) {
                throw badValue("date", "a time with the year first and no zone: 2001-01-31 18:45");
            }
        }

        private int wholeNumber(String column) {
            Matcher digits = WHOLE_NUMBER.matcher(cell(column).replace('\u2212', '-'));
            if (!digits.matches()) {
                throw badValue(column, "a whole number without separators, such as 1250");
            }
            return Integer.parseInt(digits.group(1));
        }

        private String airport(String column) {
            if (!cell(column).matches("\\p{Alnum}+")) {
                throw badValue(column, "an airport's code, such as LAX");
            }
            return cell(column).toUpperCase(Locale.ROOT);
        }

        private String cell(String column) {
            int index = header.indexOf(column);
            if (index < 0 || index >= cells.size() || cells.get(index).isEmpty()) {
                throw error(
                        "has no %s: %s. Fill it in, or remove the line.".formatted(column, cells));
            }
            return cells.get(index);
        }

        private IllegalArgumentException badValue(String column, String expected) {
            return error("has the %s '%s'. Write %s.".formatted(column, cell(column), expected));
        }

        private IllegalArgumentException error(String problem) {
            return new IllegalArgumentException("line " + number + " " + problem);
        }
    }
}
