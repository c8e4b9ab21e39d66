package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The options that every benchmark has, as a picocli mixin. */
public final class Settings {

    @Option(names = "--scale", description = "Multiplies the row counts. Default: 1.")
    private double scale = 1;

    @Option(names = "--runs", description = "Measured runs after the warm-up. Default: 3.")
    private int runs = 3;

    @Option(
            names = "--directory",
            description = "For the outputs and the reports. Default: target/benchmark.")
    private Path directory = Path.of("target/benchmark");

    public long scaled(long count) {
        if (!(scale > 0)) {
            throw new IllegalArgumentException("--scale must be above 0, but is " + scale + ".");
        }
        return Math.max(1, Math.round(count * scale));
    }

    public int runs() {
        if (runs < 1) {
            throw new IllegalArgumentException("--runs must be 1 or more, but is " + runs + ".");
        }
        return runs;
    }

    public Path directory() throws IOException {
        return Files.createDirectories(directory.toAbsolutePath());
    }

    /** Prints a report, and keeps it in the directory. */
    public void report(String file, String text) throws IOException {
        System.out.println(text);
        Files.writeString(directory().resolve(file), text);
    }
}
