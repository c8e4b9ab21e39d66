package dev.featuresink.lance.testing;

import dev.featuresink.common.testing.OutsidePrograms;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs JavaScript with LanceDB, in one Node.js process for a whole test class. */
public final class LanceDbShell implements AfterAllCallback {
    private static final String LOOP =
            """
            globalThis.lancedb = require('@lancedb/lancedb');
            globalThis.arrow = require('apache-arrow');
            const AsyncFunction = (async () => {}).constructor;
            (async () => {
              for await (const line of require('node:readline').createInterface({input: process.stdin})) {
                const [code, ...args] = line.split(' ').map(part => Buffer.from(part, 'base64').toString());
                const answer = await Promise.resolve()
                    .then(() => new AsyncFunction('require', 'args', code)(require, args))
                    .then(result => '+' + (result ?? ''), error => '-' + error.stack);
                console.log(Buffer.from(answer).toString('base64'));
              }
            })();
            """;

    private Process node;

    /**
     * Runs the body of an async function, which sees {@code lancedb}, {@code arrow} and {@code
     * args}. Returns its result as text.
     */
    public String run(String code, Object... args) throws IOException {
        if (node == null) {
            ProcessBuilder command = new ProcessBuilder("node", "--eval", LOOP);
            command.environment()
                    .put(
                            "NODE_PATH",
                            OutsidePrograms.nodeModulesWith("@lancedb/lancedb").toString());
            node = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        }
        node.outputWriter()
                .append(
                        Stream.concat(Stream.of(code), Stream.of(args))
                                .map(part -> part.toString().getBytes(StandardCharsets.UTF_8))
                                .map(Base64.getEncoder()::encodeToString)
                                .collect(Collectors.joining(" ", "", "\n")))
                .flush();
        String line = node.inputReader().readLine();
        String answer =
                line == null
                        ? "-It has aborted."
                        : new String(Base64.getDecoder().decode(line), StandardCharsets.UTF_8);
        if (answer.startsWith("-")) {
            throw new AssertionError("LanceDB: " + answer.substring(1));
        }
        return answer.substring(1);
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (node != null) {
            node.destroyForcibly();
        }
    }
}
