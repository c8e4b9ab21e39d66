package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.examples.server.LogServer;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The HTTP example, as a process of its own. */
class LogServerITCase {
    @TempDir Path directory;
    private Process server;
    private String address;

    private void start(String... arguments) throws IOException {
        ProcessBuilder command =
                Project.java(Project.CLASS_PATH, LogServer.class, "--port", "0")
                        .redirectError(ProcessBuilder.Redirect.INHERIT);
        command.command().addAll(List.of(arguments));
        server = command.start();
        address =
                String.valueOf(server.inputReader().readLine())
                        .replaceAll("Serving |/tables.*", "");
    }

    @AfterEach
    void stop() throws InterruptedException {
        // A test that was skipped has started none.
        if (server != null) {
            server.destroy();
            server.waitFor();
        }
    }

    private String ask(String method, String path) throws Exception {
        HttpRequest request =
                HttpRequest.newBuilder(URI.create(address + path))
                        .method(method, HttpRequest.BodyPublishers.noBody())
                        .build();
        HttpResponse<String> response =
                HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        return response.statusCode() + " " + response.body();
    }

    private static void write(TableLocation table) throws Exception {
        try (DirectJob job = DirectJob.of(table, "id BIGINT")) {
            job.ids(0, 3).commit();
            job.ids(3, 5).commit();
        }
    }

    @Test
    void servesTheTablesUnderItsRootAndNothingElse() throws Exception {
        write(DirectJob.at(directory.resolve("root/db/a b.lance")));
        write(DirectJob.at(directory.resolve("secret.lance")));
        Files.createSymbolicLink(directory.resolve("root/link"), directory);
        start("--root", directory.resolve("root").toString());
        String table = "/tables/db/a%20b.lance";

        assertThat(address).startsWith("http://127.0.0.1:");
        assertThat(ask("GET", table + "/history?limit=1"))
                .startsWith("200 [{\"version\":2,")
                .contains("\"rowsAdded\":2")
                .doesNotContain("\"version\":1");
        assertThat(ask("GET", table + "/snapshot?version=1"))
                .startsWith("200 ")
                .contains("\"rows\":3");
        assertThat(ask("GET", table + "/files?filter=id%3E3"))
                .startsWith("200 [{\"fragment\":1,")
                .doesNotContain("\"fragment\":0");
        assertThat(ask("GET", table + "/snapshot?version=3"))
                .startsWith("404 ")
                .contains("Its versions: 1 to 2");
        assertThat(ask("GET", "/tables/db/b.lance/files")).startsWith("404 ").contains("a b.lance");
        assertThat(ask("DELETE", table + "/files")).startsWith("405 ");
        for (String wrong :
                List.of(
                        table + "/snapshot?version=x",
                        table + "/snapshot?time=noon",
                        table + "/files?filter=id%3D",
                        table + "/history?tag=a",
                        "/tables/../secret.lance/history",
                        "/tables/%2e%2e%2fsecret.lance/history",
                        "/tables//etc/history",
                        "/tables/link/secret.lance/history",
                        "/tables/link/none.lance/history")) {
            assertThat(ask("GET", wrong))
                    .as(wrong)
                    .startsWith("400 {\"error\":")
                    .doesNotContain("secret.lance");
        }
    }

    @Test
    void takesItsCredentialsOnlyByReference() throws Exception {
        try (MinioServer minio = MinioServer.startIn(directory)) {
            write(TableLocation.of(minio.path("lake/t.lance"), minio.storageOptions()));
            Map<String, String> options = new TreeMap<>(minio.storageOptions());
            Supplier<String[]> arguments =
                    () ->
                            Stream.concat(
                                            Stream.of("--root", minio.path("lake")),
                                            options.entrySet().stream()
                                                    .map(option -> "--storage=" + option))
                                    .toArray(String[]::new);
            start(arguments.get());
            assertThat(server.waitFor()).as("with a literal key").isNotZero();

            options.put("access_key_id", "${env:TEST_ACCESS_KEY}");
            options.put(
                    "secret_access_key",
                    "${file:"
                            + Files.writeString(directory.resolve("key"), MinioServer.SECRET_KEY)
                            + "}");
            start(arguments.get());
            assertThat(ask("GET", "/tables/t.lance/files?filter=id%3D4"))
                    .startsWith("200 ")
                    .contains("s3://features/lake/t.lance/data/flink-");
        }
    }
}
