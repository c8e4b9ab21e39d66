package dev.featuresink.e2e;

import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Readers of Lance tables that share no code with the connector. */
enum OutsideReader {
    PYLANCE,
    LANCEDB;

    /** A local table's rows, in the form that {@code read-table.py} describes. */
    List<Map<String, Object>> read(Path table) throws IOException, InterruptedException {
        return this == PYLANCE
                ? pylance(table.toString(), Map.of())
                : lanceDb(Map.of("path", table.toString()));
    }

    static List<Map<String, Object>> pylance(String path, Map<String, String> storageOptions)
            throws IOException, InterruptedException {
        String request = Json.write(Map.of("path", path, "options", storageOptions));
        return Json.rows(Python.run(script("read-table.py"), request));
    }

    /** The three rows that LanceDB finds nearest to a vector, nearest first. */
    static List<Map<String, Object>> nearest(Path table, String column, double... vector)
            throws IOException, InterruptedException {
        return lanceDb(Map.of("path", table.toString(), "column", column, "vector", vector));
    }

    /** How LanceDB would run that search. */
    static String searchPlan(Path table, String column, double... vector)
            throws IOException, InterruptedException {
        return lanceDb(
                        Map.of(
                                "path",
                                table.toString(),
                                "column",
                                column,
                                "vector",
                                vector,
                                "explain",
                                true))
                .toString();
    }

    private static List<Map<String, Object>> lanceDb(Map<String, Object> request)
            throws IOException, InterruptedException {
        Path modules = OutsidePrograms.nodeModulesWith("@lancedb/lancedb");
        ProcessBuilder node =
                new ProcessBuilder("node", "--eval", script("read-table.js"), Json.write(request));
        node.environment().put("NODE_PATH", modules.toString());
        return Json.rows(OutsidePrograms.outputOf(node));
    }

    private static String script(String name) throws IOException {
        return Files.readString(Project.file("e2e-tests/src/test/resources/" + name));
    }
}
