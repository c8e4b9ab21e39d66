package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Settings;
import dev.featuresink.e2e.benchmark.Workload;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Measures the figures of docs/performance.md. */
@Command(name = "benchmark", mixinStandardHelpOptions = true)
public final class LanceBenchmark implements Callable<Integer> {

    @Mixin private Settings settings = new Settings();

    @Option(
            names = "--workloads",
            split = ",",
            description = "Some of ${COMPLETION-CANDIDATES}. Default: all.")
    private List<Workload> workloads = List.of(Workload.values());

    public static void main(String[] args) {
        System.exit(
                new CommandLine(new LanceBenchmark())
                        .setCaseInsensitiveEnumValuesAllowed(true)
                        .execute(args));
    }

    @Override
    public Integer call() throws Exception {
        Throughput.run(settings, workloads);
        return 0;
    }
}
