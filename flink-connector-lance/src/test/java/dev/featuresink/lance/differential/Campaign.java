package dev.featuresink.lance.differential;

import dev.featuresink.lance.differential.WorkerProcess.Outcome;
import dev.featuresink.lance.schema.ColumnOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Shares seeds among child processes, and sums up what their tables covered. */
record Campaign(List<Outcome> outcomes) {
    static Campaign run(List<Long> seeds, int workers, Path directory, Path nodeModules)
            throws Exception {
        Queue<Long> left = new ConcurrentLinkedQueue<>(seeds);
        Queue<Outcome> outcomes = new ConcurrentLinkedQueue<>();
        List<Callable<Void>> tasks = new ArrayList<>();
        for (int i = 0; i < workers; i++) {
            Path own = directory.resolve("worker-" + i);
            tasks.add(
                    () -> {
                        try (WorkerProcess worker = new WorkerProcess(own, nodeModules)) {
                            for (Long seed = left.poll(); seed != null; seed = left.poll()) {
                                Outcome outcome = worker.run(seed);
                                outcomes.add(outcome);
                                if (outcome.finding() != null) {
                                    System.out.println(
                                            outcome
                                                    + (seeds.size() == 1
                                                            ? "\n" + outcome.log()
                                                            : ""));
                                }
                                if (outcomes.size() % 100 == 0) {
                                    System.out.println(outcomes.size() + " tables are done.");
                                }
                            }
                        }
                        return null;
                    });
        }
        ExecutorService threads = Executors.newFixedThreadPool(workers);
        try {
            for (Future<Void> task : threads.invokeAll(tasks)) {
                task.get();
            }
        } finally {
            threads.shutdownNow();
        }
        return new Campaign(List.copyOf(outcomes));
    }

    List<Outcome> findings() {
        return outcomes.stream().filter(outcome -> outcome.finding() != null).toList();
    }

    /** How many tables had each trait. */
    Map<String, Integer> coverage() {
        Map<String, Integer> tables = new TreeMap<>();
        outcomes.forEach(
                outcome -> traits(outcome).forEach(trait -> tables.merge(trait, 1, Integer::sum)));
        return tables;
    }

    private static Set<String> traits(Outcome outcome) {
        TablePlan plan = outcome.plan();
        Set<String> traits = new TreeSet<>(Set.of("format " + plan.format()));
        if (plan.dense()) {
            traits.add("dense");
        }
        for (int limit : List.of(32_768, 65_536, 999_999)) {
            if (plan.rows() > limit) {
                traits.add("rows > " + limit);
            }
        }
        outcome.steps().stream()
                .filter(Set.of("compacted", "indexed")::contains)
                .forEach(traits::add);
        for (int i = TablePlan.K + 1; i < plan.type().getFieldCount(); i++) {
            ColumnOptions options = plan.optionsOf(i);
            if (options.blob() || options.dimension() != null) {
                traits.add(options.blob() ? "blob" : "vector");
            } else {
                addNestings(plan.type().getTypeAt(i), "", traits);
            }
        }
        return traits;
    }

    private static void addNestings(LogicalType type, String parent, Set<String> traits) {
        if (!type.getChildren().isEmpty()) {
            String kind = type.is(LogicalTypeRoot.MULTISET) ? "MAP" : type.getTypeRoot().name();
            traits.add(kind + parent);
            type.getChildren().forEach(child -> addNestings(child, " in " + kind, traits));
        }
    }

    @Override
    public String toString() {
        return "%d tables, %d rows, %d findings. Tables by trait: %s"
                .formatted(
                        outcomes.size(),
                        outcomes.stream().mapToLong(outcome -> outcome.plan().rows()).sum(),
                        findings().size(),
                        coverage());
    }
}
