package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.jspecify.annotations.Nullable;

/**
 * The example's real flights, as an endless stream. Their two days of departure times repeat, later
 * each time. The other columns come from a flight drawn at random, as a plain replay would compress
 * to nothing.
 */
final class Flights {
    static final String COLUMNS =
            "departure TIMESTAMP(6), delay INT, distance INT, origin STRING, destination STRING";

    private static final String FILE = "examples/data/flights-2001-01-01-to-02.csv";
    private static final long PERIOD_MILLIS = Duration.ofDays(2).toMillis();

    private static @Nullable List<Flight> file;

    private final List<Flight> flights = read();

    private record Flight(
            long millis, Integer delay, Integer distance, String origin, String destination) {

        static Flight parse(String line) {
            String[] cells = line.split(",");
            return new Flight(
                    LocalDateTime.parse(cells[0].replace(' ', 'T'))
                            .toInstant(ZoneOffset.UTC)
                            .toEpochMilli(),
                    Integer.valueOf(cells[1]),
                    Integer.valueOf(cells[2]),
                    cells[3].intern(),
                    cells[4].intern());
        }
    }

    Flights() throws IOException {}

    private static synchronized List<Flight> read() throws IOException {
        if (file == null) {
            Path path = Path.of(System.getProperty("project.root"), FILE);
            file = Files.readAllLines(path).stream().skip(1).map(Flight::parse).toList();
        }
        return file;
    }

    RowData row(long number, SplittableRandom random) {
        long millis =
                flights.get((int) (number % flights.size())).millis
                        + number / flights.size() * PERIOD_MILLIS;
        Flight flight = flights.get(random.nextInt(flights.size()));
        return GenericRowData.of(
                TimestampData.fromEpochMillis(millis),
                flight.delay,
                flight.distance,
                StringData.fromString(flight.origin),
                StringData.fromString(flight.destination));
    }
}
