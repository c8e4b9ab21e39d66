package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.e2e.cluster.fixture.AzuriteServer;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Storage options beat the environment, whose variables here all lead to a second server. */
class EnvironmentITCase {
    private static final int COMMITS = 8;

    @AutoClose private static MinioServer ours;
    @AutoClose private static MinioServer theirs;

    @BeforeAll
    static void startServers(@TempDir Path directory) throws Exception {
        ours = MinioServer.startIn(directory.resolve("ours"));
        theirs = MinioServer.startIn(directory.resolve("theirs"));
    }

    /** A JVM can't change its own environment. Takes a task, a path, and options as name=value. */
    static final class Child {
        public static void main(String[] args) throws Exception {
            Map<String, String> options = new HashMap<>();
            Stream.of(args)
                    .skip(2)
                    .map(option -> option.split("=", 2))
                    .forEach(option -> options.put(option[0], option[1]));
            if (args[0].equals("write")) {
                // Lance writes the data, and the connector's own client the rest.
                try (DirectJob job =
                        DirectJob.of(TableLocation.of(args[1], options), "id BIGINT")) {
                    for (long id = 0; id < COMMITS; id++) {
                        job.put(id).commit();
                    }
                }
            } else {
                try {
                    System.out.println(LanceTables.rows(args[1], options).size() + " rows");
                } catch (IllegalArgumentException e) {
                    System.out.println(e.getMessage());
                }
            }
        }
    }

    private static String run(String task, Destination table, Map<String, String> variables)
            throws Exception {
        ProcessBuilder child = Project.java(Project.CLASS_PATH, Child.class, task, table.path());
        table.storage().forEach((name, value) -> child.command().add(name + "=" + value));
        child.environment()
                .keySet()
                .removeIf(name -> name.matches("(?i)(AWS|AZURE|AZBLOB|GOOGLE)_.*"));
        child.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        child.environment().putAll(variables);
        return OutsidePrograms.outputOf(child);
    }

    private static void assertAllIsWritten(Destination table, Map<String, String> variables)
            throws Exception {
        run("write", table, variables);

        assertThat(
                        OutsideReader.pylance(
                                table.location().uriForLance(), table.location().resolveOptions()))
                .hasSize(COMMITS)
                .doesNotHaveDuplicates();
        try (ObjectStore store = table.location().openStore()) {
            assertThat(store.listDirectories("")).contains("data", "_versions", "_flink");
        }
        try (ObjectStore store = Destination.on(theirs, "").location().openStore()) {
            assertThat(store.listDirectories("")).isEmpty();
        }
    }

    private static Map<String, String> leadingElsewhere(String... names) {
        Map<String, String> variables = new HashMap<>();
        List.of(names).forEach(name -> variables.put(name, theirs.endpoint()));
        return variables;
    }

    @Test
    void onS3TheOptionsChooseTheServerAndTheKeys() throws Exception {
        Map<String, String> variables =
                leadingElsewhere(
                        "AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "ENDPOINT");
        variables.putAll(
                Map.of(
                        "AWS_ACCESS_KEY_ID", "another-key",
                        "AWS_SECRET_ACCESS_KEY", "another-secret",
                        "AWS_SESSION_TOKEN", "another-token",
                        "AWS_REGION", "eu-west-1",
                        "AWS_DEFAULT_REGION", "eu-west-2",
                        "AWS_SKIP_SIGNATURE", "true",
                        "AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true"));
        assertAllIsWritten(Destination.on(ours, "t.lance"), variables);
    }

    @Test
    @Tag("cluster")
    void onAzureTheOptionsChooseTheServerAndTheKeys(@TempDir Path directory) throws Exception {
        Map<String, String> variables =
                leadingElsewhere(
                        "AZURE_STORAGE_ENDPOINT",
                        "AZURE_ENDPOINT",
                        "AZBLOB_ENDPOINT",
                        "AZURITE_BLOB_STORAGE_URL");
        variables.putAll(
                Map.of(
                        "AZURE_STORAGE_ACCOUNT_NAME", "another",
                        "AZURE_STORAGE_ACCOUNT_KEY", "YW5vdGhlcg==",
                        "AZURE_STORAGE_SAS_KEY", "sig=another",
                        "AZURE_STORAGE_USE_EMULATOR", "true",
                        "AZURE_SKIP_SIGNATURE", "true",
                        "AZBLOB_ACCOUNT_NAME", "another",
                        "AZBLOB_ACCOUNT_KEY", "YW5vdGhlcg=="));
        try (AzuriteServer azure = AzuriteServer.startIn(directory)) {
            assertAllIsWritten(azure.destination("t.lance"), variables);
            Map<String, String> options = new HashMap<>(azure.destination("").storage());
            options.put("secret_account_key", options.remove("account_key"));
            assertAllIsWritten(
                    new Destination(
                            "abfss://features@%s.dfs.core.windows.net/lake.lance"
                                    .formatted(options.remove("account_name")),
                            options),
                    variables);
        }
    }

    /** When this fails, Lance puts options first, and they need no special spelling any more. */
    @Test
    void lanceOnItsOwnStillPrefersAVariable() throws Exception {
        Destination table = Destination.on(ours, "own.lance");
        try (DirectJob job = DirectJob.of(table.location(), "id BIGINT")) {
            job.ids(0, 1).commit();
        }
        assertThat(LanceTables.rows(table.path(), table.storage())).hasSize(1);
        assertThat(run("read", table, leadingElsewhere("AWS_ENDPOINT_URL_S3")))
                .contains("was not found");
    }
}
