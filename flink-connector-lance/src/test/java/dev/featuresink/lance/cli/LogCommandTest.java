package dev.featuresink.lance.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.StoredConsumer;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.Branches;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Transaction;
import org.lance.compaction.CompactionOptions;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.operation.Update;

/** The command line, and with it the log's API, on a table with a varied history. */
class LogCommandTest {
    @TempDir Path directory;
    private LanceTestTable table;
    private Path root;
    private String out;
    private String err;

    @BeforeEach
    void writeAHistory() throws Exception {
        table = new LanceTestTable(directory.resolve("é a"));
        root = Path.of(table.uri());
        try (DirectJob job = DirectJob.of(DirectJob.at(root), "id BIGINT, name STRING", "id")) {
            job.put(1L, "it's").put(2L, "b").put(3L, "c").commit();
            job.put(4L, "d").put(5L, "e").commit();
            job.put(2L, "B").delete(4L, null).commit();
        }
        table.change(dataset -> dataset.tags().create("two", 2));
    }

    @Test
    void everySpellingOfThePathIsTheSameTable() {
        Path relative = Path.of("").toAbsolutePath().relativize(root);
        for (Object path : List.of(root + "/", "file://" + root, root.toUri(), relative)) {
            assertThat(run("verify", path.toString())).as("%s", path).isZero();
            assertThat(out).startsWith("Versions: 3.");
        }
    }

    @Test
    void aDeepCheckReadsEveryFragment() {
        assertThat(run("verify", root.toString(), "--deep")).isZero();
        assertThat(err.lines()).hasSize(3).allMatch(line -> line.startsWith("Reading fragment"));
    }

    @Test
    void aBranchIsListedAndLookedInto() throws Exception {
        try (LanceTable stored = TableLoader.of(table.location()).load()) {
            Branches.create(stored, "b", VersionChoice.of(1));
        }
        assertThat(figures(json("branches"), "name", "parent", "start"))
                .containsExactly("b null 1");
        assertThat(json("snapshot", "--branch", "b").get("rows").asLong()).isEqualTo(3);
        assertThat(run("snapshot", root.toString(), "--branch", "c")).isEqualTo(2);
    }

    @Test
    void tagsIndexesAndConsumersAreListedAndTheFirstTwoRemoved() throws Exception {
        try (LanceTable stored = TableLoader.of(table.location()).load();
                DirectJob job = DirectJob.of(table.location(), "id BIGINT, name STRING")) {
            StoredConsumer.at("reader", 2, Instant.EPOCH.toString(), true, Duration.ofDays(1))
                    .store(stored);
            IndexParams zones =
                    IndexParams.builder()
                            .setScalarIndexParams(ScalarIndexParams.create("zonemap"))
                            .build();
            table.change(
                    dataset ->
                            dataset.createIndex(
                                    IndexOptions.builder(List.of("id"), IndexType.ZONEMAP, zones)
                                            .withIndexName("zones")
                                            .build()));
            job.put(9L, "z").commit();
        }
        assertThat(figures(json("tags"), "name", "version", "rows")).containsExactly("two 2 5");
        assertThat(figures(json("consumers"), "id", "nextVersion")).containsExactly("reader 3");
        assertThat(figures(json("indexes"), "name", "type", "indexedRows", "unindexedRows"))
                .containsExactly("zones zonemap 4 1");
        assertThat(run("indexes", root.toString())).isZero();
        assertThat(out).contains("The connector's queries don't use it");
        assertThat(json("indexes", "--tag", "two")).isEmpty();

        assertThat(run("drop-index", root.toString(), "zone")).isEqualTo(2);
        assertThat(err).contains("Did you mean 'zones'?");
        assertThat(json("drop-index", "zones").get("version").asLong()).isEqualTo(6);
        assertThat(json("delete-tag", "two").get("version").asLong()).isEqualTo(2);
        table.change(
                dataset -> {
                    assertThat(dataset.listIndexes()).isEmpty();
                    assertThat(dataset.tags().list()).isEmpty();
                });
        assertThat(run("delete-tag", root.toString(), "two")).isEqualTo(2);
        for (String command : List.of("tags", "indexes", "consumers")) {
            assertThat(run(command, directory.resolve("none").toString())).isEqualTo(2);
        }
    }

    private int run(String... arguments) {
        StringWriter output = new StringWriter();
        StringWriter errors = new StringWriter();
        int status = LogCommand.run(new PrintWriter(output), new PrintWriter(errors), arguments);
        out = output.toString();
        err = errors.toString();
        return status;
    }

    private JsonNode json(String command, String... more) throws IOException {
        assertThat(
                        run(
                                Stream.concat(
                                                Stream.of(command, root + "/", "--json"),
                                                Stream.of(more))
                                        .toArray(String[]::new)))
                .as(err)
                .isZero();
        return new ObjectMapper().readTree(out);
    }

    private List<String> figures(JsonNode list, String... names) {
        return StreamSupport.stream(list.spliterator(), false)
                .map(
                        item ->
                                Stream.of(names)
                                        .map(name -> item.get(name).asText())
                                        .collect(Collectors.joining(" ")))
                .toList();
    }

    @Test
    void historyTellsWhatEachVersionDidAndWhoMadeIt() throws Exception {
        table.change(dataset -> dataset.compact(CompactionOptions.builder().build()));
        table.restore(2);
        String[] names = {
            "version",
            "operation",
            "rowsAdded",
            "rowsRemoved",
            "filesAdded",
            "filesRemoved",
            "checkpointId"
        };

        assertThat(figures(json("history"), names))
                .containsExactly(
                        "6 restore 5 4 2 1 null",
                        "5 compaction 0 0 1 3 null",
                        "4 metadata 0 0 0 0 null",
                        "3 update 1 2 1 0 3",
                        "2 append 2 0 1 0 2",
                        "1 overwrite 3 0 1 0 1");
        assertThat(json("history", "--limit", "1")).hasSize(1);
        table.cleanUp();
        assertThat(figures(json("history"), names))
                .containsExactly("6 restore null null null null null", "2 append 2 0 1 0 2");
        assertThat(run("history", root.toString())).isZero();
        assertThat(out.lines())
                .hasSize(3)
                .first()
                .asString()
                .matches("version +time +operation .* job +checkpoint +watermark");
        assertThat(out).contains("job-");
    }

    @Test
    void snapshotIsChosenByVersionTagOrTime() throws Exception {
        JsonNode latest = json("snapshot");
        assertThat(
                        figures(
                                new ObjectMapper().createArrayNode().add(latest),
                                "version",
                                "rows",
                                "deletedRows",
                                "fragments",
                                "fileFormat"))
                .containsExactly("3 4 2 3 2.1");
        assertThat(figures(latest.get("columns"), "name", "type", "nullable"))
                .containsExactly("id int64 false", "name string true");
        JsonNode second = json("snapshot", "--version", "2");
        assertThat(second.get("tags")).hasToString("[\"two\"]");
        assertThat(json("snapshot", "--tag", "two")).isEqualTo(second);
        assertThat(json("snapshot", "--time", second.get("time").asText())).isEqualTo(second);
        assertThat(
                        json(
                                        "snapshot",
                                        "--time",
                                        Instant.parse(second.get("time").asText())
                                                .minusNanos(1)
                                                .toString())
                                .get("version")
                                .asInt())
                .isEqualTo(1);
    }

    @Test
    void filesArePrunedByAFilterAndComeWithTheirDeletions() throws Exception {
        JsonNode all = json("files");
        assertThat(figures(all, "rows", "deletedRows")).containsExactly("2 1", "1 1", "1 0");
        assertThat(Path.of(all.at("/0/dataFiles/0").asText())).exists();
        assertThat(Path.of(all.at("/0/deletionFile").asText())).exists();
        assertThat(json("files", "--filter", "name = 'it''s' OR id = 2"))
                .containsExactly(all.get(0), all.get(2));
        assertThat(json("files", "--filter", "id = 4")).isEmpty();
        assertThat(json("files", "--filter", "id = 4", "--tag", "two")).hasSize(1);
    }

    @Test
    void orphansAreTheFilesOfNoVersion() throws Exception {
        assertThat(json("orphans")).isEmpty();
        try (DirectJob job = DirectJob.of(DirectJob.at(root), "id BIGINT")) {
            String pending = job.ids(0, 1).barrier().fileNames().get(0);
            assertThat(figures(json("orphans"), "path")).containsExactly("data/" + pending);
        }
    }

    @Test
    void verifyFindsMissingAndDamagedFiles() throws Exception {
        assertThat(
                        figures(
                                new ObjectMapper().createArrayNode().add(json("verify")),
                                "versions",
                                "files",
                                "sinkCommits"))
                .containsExactly("3 5 3");
        JsonNode files = json("files");
        Files.delete(Path.of(files.at("/0/deletionFile").asText()));
        Files.writeString(Path.of(files.at("/1/dataFiles/0").asText()), "cut");

        assertThat(run("verify", root.toString())).isEqualTo(1);
        assertThat(out)
                .contains(
                        ".bin is missing, which version 3 needs",
                        "has 3 bytes, not",
                        "Problems: 2");
    }

    @Test
    void verifyFindsACommitThatWasMadeTwiceUnlessARestoreUndidIt() throws Exception {
        Map<String, String> properties =
                table.with(
                        dataset ->
                                dataset.readTransaction()
                                        .orElseThrow()
                                        .transactionProperties()
                                        .orElseThrow());
        Consumer<Dataset> repeat =
                dataset ->
                        new CommitBuilder(dataset)
                                .execute(
                                        new Transaction.Builder()
                                                .readVersion(dataset.version())
                                                .operation(Update.builder().build())
                                                .transactionProperties(properties)
                                                .build())
                                .close();
        table.restore(2);
        table.change(repeat);
        assertThat(run("verify", root.toString())).isZero();
        table.change(repeat);

        assertThat(run("verify", root.toString())).isEqualTo(1);
        assertThat(out).contains("Versions 5 and 6 are the same commit, of checkpoint 3");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    snapshot;T;--version;9 | no version 9. Its versions: 1 to 3.
                    snapshot;T;--tag;one | Its tags: two.
                    snapshot;T;--time;noon | is not a time
                    snapshot;T;--tag;two;--version;2 | not by two of them
                    history;Tx | Tables in
                    verify;Tx | table.lance
                    history;T;--limit;0 | 1 or more
                    files;T;--filter;nmae = 1 | Its columns: id, name.
                    files;T;--filter;id = | Lance can't use the filter
                    files;T;--filter;id = 1; drop | Unmatched argument
                    files;T;--filter;id = 1 limit 3 | Lance can't use the filter
                    history | Missing required parameter
                    hystory;T | Did you mean
                    """)
    void aMistakeExitsWith2AndSaysWhatThereIs(String arguments, String message) {
        assertThat(
                        run(
                                Stream.of(arguments.split(";"))
                                        .map(word -> word.replaceFirst("^T", root.toString()))
                                        .toArray(String[]::new)))
                .isEqualTo(2);
        assertThat(err).contains(message).doesNotContain("\tat ");
        assertThat(out).isEmpty();
    }

    @Test
    void aFilterThatWouldOverflowLancesStackIsRefused() {
        assertThat(
                        run(
                                "files",
                                root.toString(),
                                "--filter",
                                "id = 1" + " OR id = 1".repeat(20_000)))
                .isEqualTo(2);
        assertThat(run("files", root.toString(), "--filter", "id = 1" + " + 1".repeat(199)))
                .as(err)
                .isZero();
    }

    @Test
    void aDamagedTableExitsWith3AndHelpWith0() throws Exception {
        try (Stream<Path> manifests = Files.list(root.resolve("_versions"))) {
            for (Path manifest : manifests.toList()) {
                Files.writeString(manifest, "cut");
            }
        }
        assertThat(run("history", root.toString())).isEqualTo(3);
        assertThat(err).contains("does not end like a Lance manifest");
        assertThat(run("files", "--help")).isZero();
        assertThat(out).contains("--filter", "${env:NAME}", "Exit codes");
    }
}
