package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs contenders side by side: a warm-up of each, then rounds in which they take turns, so that a
 * slow minute of the machine hits them all.
 */
public final class Runner implements AutoCloseable {
    private static final int WARM_UP_DIVISOR = 10;
    private static final int MOST_WARM_UPS = 8;
    private static final long WARM_UP_MILLIS = 3000;

    private final Settings settings;
    private final Map<String, ContenderProcess> processes = new HashMap<>();

    public Runner(Settings settings) {
        this.settings = settings;
    }

    /**
     * Returns each contender's result, in the map's order. A contender keeps its JVM from one
     * workload to the next. A run that delivers another number of rows fails the benchmark.
     */
    public Map<String, Result> compare(String workload, long rows, Map<String, Trial> contenders)
            throws IOException {

        return compare(workload, rows, Math.max(1, rows / WARM_UP_DIVISOR), contenders);
    }

    /** The same, for trials that can't warm up on fewer rows. */
    public Map<String, Result> compare(
            String workload, long rows, long warmUpRows, Map<String, Trial> contenders)
            throws IOException {
        Map<String, Result> results = new LinkedHashMap<>();
        for (String name : contenders.keySet()) {

            warmUp(name, contenders.get(name), warmUpRows);
            results.put(name, new Result(workload, name, rows, new ArrayList<>()));
        }
        List<String> order = new ArrayList<>(contenders.keySet());
        for (int round = 1; round <= settings.runs(); round++) {
            for (String name : order) {
                Sample sample = run(name, contenders.get(name), rows);
                results.get(name).samples().add(sample);
                System.err.printf(
                        "%s, run %d, %s: %.2f s%n", workload, round, name, sample.wallSeconds());
            }
            Collections.rotate(order, 1);
        }
        return results;
    }

    /** Several short jobs, as the code that starts and ends one has to be compiled too. */
    private void warmUp(String contender, Trial trial, long rows) throws IOException {
        double millis = 0;
        for (int i = 0; i < MOST_WARM_UPS && millis < settings.scaled(WARM_UP_MILLIS); i++) {
            millis += run(contender, trial, rows).wallSeconds() * 1000;
        }
    }

    /** One run in the contender's JVM, which is started if need be. The output is deleted. */
    public Sample run(String contender, Trial trial, long rows) throws IOException {
        if (!processes.containsKey(contender)) {
            processes.put(contender, new ContenderProcess(contender, List.of()));
        }
        return processes.get(contender).run(trial, rows, settings.directory());
    }

    @Override
    public void close() {
        processes.values().forEach(ContenderProcess::close);
    }
}
