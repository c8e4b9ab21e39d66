package dev.featuresink.lance.clients;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** One of Lance's own clients, driven by a script among the test's resources. */
enum Client {
    PYLANCE,
    LANCEDB;

    static final ObjectMapper JSON = new ObjectMapper();

    /** Carries out all requests in one process, and returns an array with an answer for each. */
    JsonNode ask(List<Map<String, Object>> requests) throws IOException, InterruptedException {
        Path file = Files.createTempFile("requests", ".json");
        try {
            JSON.writeValue(file.toFile(), requests);
            return JSON.readTree(
                    this == PYLANCE
                            ? Python.runWithPandas(script("/client-pylance.py"), file.toString())
                            : node(script("/client-lancedb.js"), file.toString()));
        } finally {
            Files.delete(file);
        }
    }

    private static String node(String script, String argument)
            throws IOException, InterruptedException {
        ProcessBuilder command = new ProcessBuilder("node", "--eval", script, argument);
        command.environment()
                .put("NODE_PATH", OutsidePrograms.nodeModulesWith("@lancedb/lancedb").toString());
        return OutsidePrograms.outputOf(command);
    }

    private static String script(String resource) throws IOException {
        try (InputStream text = Client.class.getResourceAsStream(resource)) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}
