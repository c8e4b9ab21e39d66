package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.testing.Python;
import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.lance.Dataset;
import org.lance.fragment.DataFile;

/** The Lance sink, read back by pylance. */
final class LanceConnector implements Connector {
    @Override
    public List<Path> bundles() {
        Path bundle = Path.of(System.getProperty("lance.bundle"));
        assertThat(bundle).as("the bundle, which 'mvn verify' builds").exists();
        return List.of(bundle);
    }

    @Override
    public Map<String, String> options() {
        return Map.of(
                "connector", "lance",
                "fields.embedding.dimension", "2",
                "write.max-rows-per-file", Integer.toString(ROWS_PER_FILE));
    }

    @Override
    public long[] ids(Destination table) throws Exception {
        ObjectMapper json = new ObjectMapper();
        String ids =
                Python.run(
                        """
                        import json, sys, lance
                        table = lance.dataset(sys.argv[1], storage_options=json.loads(sys.argv[2]))
                        rows = table.to_table().to_pydict()
                        assert rows["embedding"] == [[id, -id] for id in rows["id"]]
                        print(rows["id"])
                        """,
                        table.path(),
                        json.writeValueAsString(table.location().resolveOptions()));
        return json.readValue(ids, long[].class);
    }

    @Override
    public long rowCount(Destination table) throws IOException {
        return ask(table, Dataset::countRows).orElse(0L);
    }

    long versions(Destination table) throws IOException {
        return ask(table, Dataset::version).orElse(0L);
    }

    /** These tests only append, so the latest version has the files of all. */
    @Override
    public Set<String> uncommittedFiles(Destination table) throws IOException {
        Set<String> files = new TreeSet<>();
        try (ObjectStore store = table.location().openStore()) {
            files.addAll(store.list("data", ""));
        }
        Optional<Path> staging =
                table.location().localPath().map(root -> root.resolve("_flink/staging"));
        if (staging.filter(Files::exists).isPresent()) {
            try (Stream<Path> entries = Files.list(staging.get())) {
                entries.forEach(entry -> files.add(entry.getFileName().toString()));
            }
        }
        ask(table, LanceConnector::dataFiles).ifPresent(files::removeAll);
        return files;
    }

    private static Set<String> dataFiles(Dataset dataset) {
        return dataset.getFragments().stream()
                .flatMap(fragment -> fragment.metadata().getFiles().stream())
                .map(DataFile::getPath)
                .collect(Collectors.toSet());
    }

    private static <T> Optional<T> ask(Destination table, Function<Dataset, T> question)
            throws IOException {
        try (ObjectStore store = table.location().openStore()) {
            if (store.list("_versions", "").stream()
                    .noneMatch(name -> name.endsWith(".manifest"))) {
                return Optional.empty();
            }
        }
        return Optional.of(
                LanceTables.with(table.path(), table.location().resolveOptions(), question));
    }
}
