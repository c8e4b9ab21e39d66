package dev.featuresink.examples.flights;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.examples.Failures;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobExecutionResult;
import org.lance.Version;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs {@link FlightsJob} on an embedded cluster, then checks the table that it wrote. */
@Command(
        name = "flights",
        showDefaultValues = true,
        description = "Streams flights into a Lance table through a crash, and checks the table.")
public final class FlightsExample implements Callable<Integer> {
    @Option(
            names = "--input",
            paramLabel = "FILE",
            description = "CSV with the columns date, delay, distance, origin and destination.")
    private String input = "examples/data/flights-2001-01-01-to-02.csv";

    @Option(
            names = "--output",
            paramLabel = "DIRECTORY",
            description = "The table. If it exists, its rows are replaced.")
    private String output = "target/flights.lance";

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Shows this text.")
    boolean help;

    public static void main(String[] args) {
        System.exit(
                new CommandLine(new FlightsExample())
                        .setExecutionExceptionHandler(
                                (failure, command, parsed) -> Failures.report(failure))
                        .execute(args));
    }

    @Override
    public Integer call() throws Exception {
        TableDirectory table = new TableDirectory(localPath("--output", output).toString());
        List<FlightFeatures> flights = FlightsCsv.read(localPath("--input", input));
        Set<String> earlierFiles = table.sinkFiles();
        Instant start = Instant.now();
        print("Streaming %,d flights from %s%n", flights.size(), input);

        JobExecutionResult result = FlightsJob.run(flights, table);

        print("%nVersions of %s", table.path());
        for (Version version : table.versionsSince(start)) {
            print("%5d %,10d rows", version.getId(), version.getManifestSummary().getTotalRows());
        }
        Set<String> orphans = new HashSet<>(table.sinkFiles());
        orphans.removeAll(earlierFiles);
        orphans.removeAll(table.committedFiles());
        long dropped = result.<Long>getAccumulatorResult("lance.orphansDeleted");
        List<FlightFeatures> rows = table.rows();
        Comparison comparison = Comparison.of(flights, rows);
        if (!rows.isEmpty()) {
            print("%nA row: %s", rows.get(rows.size() / 2));
        }
        print("%nOrphan files dropped: %,d (%,d left)", dropped, orphans.size());
        print("Rows in:              %,d", flights.size());
        print(
                "Rows in the table:    %,d (%,d missing, %,d doubled or wrong)",
                rows.size(), comparison.missing(), comparison.extra());

        boolean passed =
                comparison.equals(new Comparison(0, 0)) && dropped > 0 && orphans.isEmpty();
        print(passed ? "OK: each flight is in the table exactly once." : "The check FAILED.");
        return passed ? 0 : 1;
    }

    private static Path localPath(String option, String text) {
        if (text.isBlank() || text.matches("(?is)(?!file:)\\w+://.*")) {
            throw new IllegalArgumentException(option + " takes a path on this machine.");
        }
        return TableLocation.of(text, Map.of()).localPath().orElseThrow();
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.US, format, values));
    }
}
