package dev.featuresink.examples.server;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.featuresink.lance.log.LanceLog;
import dev.featuresink.lance.log.LogJson;
import dev.featuresink.lance.log.NotFoundException;
import dev.featuresink.lance.log.TableSnapshot;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Answers {@code GET /tables/<table>/history}, {@code snapshot} and {@code files}. */
record Routes(Tables tables, boolean onlyLocal) implements HttpHandler {
    private static final Pattern PATH = Pattern.compile("/tables/(.+)/(history|snapshot|files)");
    private static final Pattern LOCAL_HOST =
            Pattern.compile("(localhost|127(\\.\\d+){3}|\\[::1])(:\\d+)?");
    private static final Map<String, List<String>> PARAMETERS =
            Map.of(
                    "history",
                    List.of("limit"),
                    "snapshot",
                    List.of("version", "tag", "time"),
                    "files",
                    List.of("version", "tag", "time", "filter"));

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        Matcher route = PATH.matcher(exchange.getRequestURI().getPath());
        // A web page can reach 127.0.0.1 under a name of its own.
        if (onlyLocal
                && !LOCAL_HOST
                        .matcher(String.valueOf(exchange.getRequestHeaders().getFirst("Host")))
                        .matches()) {
            refuse(exchange, 403, "Ask for 127.0.0.1 or localhost.");
        } else if (!exchange.getRequestMethod().equals("GET")) {
            exchange.getResponseHeaders().set("Allow", "GET");
            refuse(exchange, 405, "This server only reads. Use GET.");
        } else if (!route.matches()) {
            refuse(exchange, 404, "The routes are /tables/<table>/history, /snapshot and /files.");
        } else {
            serve(exchange, route.group(1), route.group(2));
        }
    }

    private void serve(HttpExchange exchange, String table, String what) throws IOException {
        Object answer;
        try (LanceLog log = tables.open(table)) {
            answer =
                    answer(
                            log,
                            what,
                            parameters(
                                    exchange.getRequestURI().getRawQuery(),
                                    PARAMETERS.getOrDefault(what, List.of())));
        } catch (IOException | RuntimeException e) {
            boolean wrong =
                    e instanceof IllegalArgumentException || e instanceof DateTimeParseException;
            refuse(
                    exchange,
                    e instanceof NotFoundException ? 404 : wrong ? 400 : 500,
                    String.valueOf(e.getMessage()));
            return;
        }
        reply(exchange, 200, answer);
    }

    private static Object answer(LanceLog log, String what, Map<String, String> given)
            throws IOException {
        if (what.equals("history")) {
            return log.history(Integer.parseInt(given.getOrDefault("limit", "100")));
        }
        String filter = given.remove("filter");
        if (given.size() > 1) {
            throw new IllegalArgumentException("Give only one of version, tag and time.");
        }
        String version = given.get("version");
        String tag = given.get("tag");
        String time = given.get("time");
        TableSnapshot snapshot =
                version != null
                        ? log.snapshotAt(Long.parseLong(version))
                        : tag != null
                                ? log.snapshotOfTag(tag)
                                : time != null
                                        ? log.snapshotAt(Instant.parse(time))
                                        : log.snapshot();
        return what.equals("snapshot")
                ? snapshot
                : filter == null ? log.files(snapshot) : log.files(snapshot, filter);
    }

    private static Map<String, String> parameters(@Nullable String query, List<String> known) {
        Map<String, String> parameters = new HashMap<>();
        for (String pair :
                query == null || query.isEmpty() ? new String[0] : query.split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2
                    || !known.contains(parts[0])
                    || parameters.put(parts[0], URLDecoder.decode(parts[1], StandardCharsets.UTF_8))
                            != null) {
                throw new IllegalArgumentException(
                        "The parameters of this route are "
                                + known
                                + ", each once and with a value.");
            }
        }
        return parameters;
    }

    private static void refuse(HttpExchange exchange, int status, String reason)
            throws IOException {
        reply(exchange, status, Map.of("error", reason));
    }

    private static void reply(HttpExchange exchange, int status, Object body) throws IOException {
        byte[] json = LogJson.of(body).getBytes(StandardCharsets.UTF_8);
        try (exchange) {
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.sendResponseHeaders(status, json.length);
            exchange.getResponseBody().write(json);
        }
    }
}
