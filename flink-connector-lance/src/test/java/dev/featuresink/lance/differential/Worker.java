package dev.featuresink.lance.differential;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.flink.util.ExceptionUtils;

/** The child process. It reads seeds, and prints each one's steps and then its outcome. */
final class Worker {
    static final String STEP = "step ";
    static final String CLEAN = "clean";
    static final String FINDING = "finding ";

    private Worker() {}

    /** Takes the directory of LanceDB's modules, and writes its tables to the working directory. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        // Without its parent, no watchdog would end it.
        ProcessHandle.current()
                .parent()
                .orElseThrow()
                .onExit()
                .thenRun(() -> Runtime.getRuntime().halt(1));
        BufferedReader seeds =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        LanceDb lanceDb = new LanceDb(Path.of(arguments[0]));
        for (String seed = seeds.readLine(); seed != null; seed = seeds.readLine()) {
            if (lanceDb.isSpent()) {
                lanceDb.close();
                lanceDb = new LanceDb(Path.of(arguments[0]));
            }
            Trial trial =
                    new Trial(
                            TablePlan.of(Long.parseLong(seed)),
                            Path.of(seed, "t.lance").toAbsolutePath(),
                            lanceDb,
                            step -> System.out.println(STEP + step));
            FutureTask<String> outcome =
                    new FutureTask<>(
                            () -> {
                                trial.run();
                                return CLEAN;
                            });
            outcome.run();
            try {
                System.out.println(outcome.get());
            } catch (ExecutionException e) {
                System.err.println(ExceptionUtils.stringifyException(e.getCause()));
                System.out.println(FINDING + e.getCause().toString().replaceAll("\\s+", " "));
            }
        }
        System.exit(0);
    }
}
