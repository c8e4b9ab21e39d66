package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericArrayData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A sparse feature of the real flights: an airport's delays above an hour, in the hour before. */
class SparseFlightsITCase {
    private static final Path FLIGHTS =
            Path.of(
                    System.getProperty("project.root"),
                    "examples/data/flights-2001-01-01-to-02.csv");

    private record Late(LocalDateTime time, int minutes) {}

    @Test
    void pylanceReadsWhatItComputesItself(@TempDir Path table) throws Exception {
        Map<String, Deque<Late>> byAirport = new HashMap<>();
        List<String> lines = Files.readAllLines(FLIGHTS);
        try (DirectJob job = DirectJob.of(DirectJob.at(table), "origin STRING, late ARRAY<INT>")) {
            for (String line : lines.subList(1, lines.size())) {
                String[] flight = line.split(",");
                LocalDateTime time = LocalDateTime.parse(flight[0].replace(' ', 'T'));
                Deque<Late> late =
                        byAirport.computeIfAbsent(flight[3], airport -> new ArrayDeque<>());
                late.removeIf(earlier -> earlier.time().isBefore(time.minusHours(1)));
                job.put(
                        flight[3],
                        late.isEmpty()
                                ? null
                                : new GenericArrayData(
                                        late.stream().mapToInt(Late::minutes).toArray()));
                int delay = Integer.parseInt(flight[1]);
                if (delay > 60) {
                    late.add(new Late(time, delay));
                }
            }
            job.commit();
        }

        String nullsAndLists =
                Python.run(
                        """
                        import collections, csv, datetime, lance, sys
                        late, expected = collections.defaultdict(list), []
                        for flight in csv.DictReader(open(sys.argv[1])):
                            time, own = datetime.datetime.fromisoformat(flight["date"]), late[flight["origin"]]
                            recent = [delay for at, delay in own if at >= time - datetime.timedelta(hours=1)]
                            expected.append({"origin": flight["origin"], "late": recent or None})
                            if int(flight["delay"]) > 60:
                                own.append((time, int(flight["delay"])))
                        assert lance.dataset(sys.argv[2]).to_table().to_pylist() == expected
                        nulls = sum(row["late"] is None for row in expected)
                        print(nulls, len(expected) - nulls)
                        """,
                        FLIGHTS.toString(),
                        table.toString());
        assertThat(nullsAndLists.split(" ")).allMatch(count -> Integer.parseInt(count) > 5000);
    }
}
