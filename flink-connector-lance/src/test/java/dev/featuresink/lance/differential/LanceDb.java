package dev.featuresink.lance.differential;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Reads tables with LanceDB, in one Node.js process that lives as long as its input is open. */
final class LanceDb {
    private final Process node;
    private int scans;

    LanceDb(Path nodeModules) throws IOException {
        try (InputStream script = LanceDb.class.getResourceAsStream("/digest-table.js")) {
            ProcessBuilder command =
                    new ProcessBuilder(
                            "node",
                            "--eval",
                            new String(script.readAllBytes(), StandardCharsets.UTF_8));
            command.environment().put("NODE_PATH", nodeModules.toString());
            node = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        }
    }

    /** Gives each row in the form of {@link Model#digest}. */
    void scan(Path table, int columns, Consumer<int[]> action) throws IOException {
        scans++;
        node.outputWriter().write(table + "\n");
        node.outputWriter().flush();
        String answer = node.inputReader().readLine();
        if (!"ok".equals(answer)) {
            throw new AssertionError(answer == null ? "LanceDB aborted." : "LanceDB: " + answer);
        }
        IntBuffer digests =
                ByteBuffer.wrap(Files.readAllBytes(Path.of(table + ".digests")))
                        .order(ByteOrder.nativeOrder())
                        .asIntBuffer();
        int[] row = new int[columns];
        while (digests.hasRemaining()) {
            digests.get(row);
            action.accept(row);
        }
    }

    /** Node.js grows by megabytes with each scan, so it is replaced now and then. */
    boolean isSpent() {
        return scans >= 100 || !node.isAlive();
    }

    void close() {
        node.destroyForcibly();
    }
}
