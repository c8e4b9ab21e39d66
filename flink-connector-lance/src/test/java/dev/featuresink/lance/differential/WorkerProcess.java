package dev.featuresink.lance.differential;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.util.FileUtils;

/** Runs trials in a {@link Worker}, and starts another when Lance has aborted it. */
final class WorkerProcess implements AutoCloseable {
    /**
     * How a table fared.
     *
     * @param finding what went wrong in the last step, or null
     * @param log the shape of the data, and what Lance and the connector printed
     */
    record Outcome(TablePlan plan, List<String> steps, String finding, String log) {
        @Override
        public String toString() {
            return "%s%n  after %s%n  %s".formatted(plan, steps, finding);
        }
    }

    private final Path directory;
    private final Path log;
    private final ProcessBuilder command;
    private Process process;

    WorkerProcess(Path directory, Path nodeModules) throws IOException {
        this.directory = Files.createDirectories(directory);
        log = directory.resolve("errors.log");
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(word -> word.startsWith("--add-opens") || word.startsWith("-X"))
                .forEach(words::add);
        words.addAll(
                List.of(
                        "-Djava.io.tmpdir=" + directory,
                        Worker.class.getName(),
                        nodeModules.toString()));
        command =
                new ProcessBuilder(words)
                        .directory(directory.toFile())
                        .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()));
        command.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    }

    Outcome run(long seed) throws IOException, InterruptedException {
        return run(seed, child -> {});
    }

    /** The action is given the child at each step. */
    Outcome run(long seed, Consumer<Process> atEachStep) throws IOException, InterruptedException {
        Files.write(log, new byte[0]);
        if (process == null || !process.isAlive()) {
            process = command.start();
        }
        Watchdog watchdog = new Watchdog(process.toHandle());
        process.outputWriter().write(seed + "\n");
        process.outputWriter().flush();
        List<String> steps = new ArrayList<>();
        String line = process.inputReader().readLine();
        while (line != null && !line.equals(Worker.CLEAN) && !line.startsWith(Worker.FINDING)) {
            if (line.startsWith(Worker.STEP)) {
                steps.add(line.substring(Worker.STEP.length()));
                atEachStep.accept(process);
            }
            line = process.inputReader().readLine();
        }
        String ending = watchdog.stop().orElse("aborted");
        String printed = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
        String finding = null;
        if (line == null) {
            finding =
                    "The JVM %s, with exit code %d. %s"
                            .formatted(ending, process.waitFor(), firstPanic(printed));
        } else if (line.startsWith(Worker.FINDING)) {
            finding = line.substring(Worker.FINDING.length());
        }
        FileUtils.deleteDirectory(directory.resolve(Long.toString(seed)).toFile());
        return new Outcome(TablePlan.of(seed), steps, finding, finding == null ? "" : printed);
    }

    private static String firstPanic(String printed) {
        return String.join(
                " ",
                printed.lines().dropWhile(line -> !line.contains("panicked")).limit(2).toList());
    }

    @Override
    public void close() {
        if (process != null) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().onExit().join();
        }
    }
}
