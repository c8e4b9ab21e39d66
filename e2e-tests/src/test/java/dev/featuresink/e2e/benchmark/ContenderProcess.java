package dev.featuresink.e2e.benchmark;

import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.PrintStream;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.util.FileUtils;

/** A JVM for one contender, so that its CPU time, memory and compiled code are its own. */
public final class ContenderProcess implements AutoCloseable {
    private final String name;
    private final Process process;

    private record Request(Trial trial, long rows, String directory) implements Serializable {}

    /** The JVM has this one's flags, and then the given ones. */
    public ContenderProcess(String name, List<String> flags) throws IOException {
        this.name = name;
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(flags);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), getClass().getName()));
        process =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }

    /** Runs the trial in a new directory under {@code parent}, and deletes that. */
    public Sample run(Trial trial, long rows, Path parent) throws IOException {
        Path directory = Files.createTempDirectory(parent, "run");
        try {
            ObjectOutputStream requests = new ObjectOutputStream(process.getOutputStream());
            requests.writeObject(new Request(trial, rows, directory.toString()));
            requests.flush();
            return (Sample) new ObjectInputStream(process.getInputStream()).readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw new IOException("The run of '" + name + "' failed. Its error is above.", e);
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }

    /** Answers requests until the benchmark goes away. */
    public static void main(String[] args) {
        PrintStream replies = System.out;
        System.setOut(System.err);
        try {
            while (true) {
                Request request = (Request) new ObjectInputStream(System.in).readObject();
                Sample sample =
                        Meter.measure(request.trial, request.rows, Path.of(request.directory));
                ObjectOutputStream reply = new ObjectOutputStream(replies);
                reply.writeObject(sample);
                reply.flush();
            }
        } catch (EOFException noMoreRequests) {
            System.exit(0);
        } catch (Exception | LinkageError | OutOfMemoryError | AssertionError e) {
            e.printStackTrace();
            // The cluster's threads would keep the process alive.
            System.exit(1);
        }
    }
}
