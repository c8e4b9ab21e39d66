package dev.featuresink.examples.flights;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.Dataset;
import org.lance.Version;
import org.lance.file.LanceFileReader;
import org.lance.fragment.DataFile;
import org.lance.ipc.LanceScanner;

/** Looks at the table with Lance's own SDK, without the connector. */
record TableDirectory(String path) implements Serializable {
    /** The names of the data files that the sink has closed, whether committed or not. */
    Set<String> sinkFiles() throws IOException {
        Path data = Path.of(path, "data");
        if (!Files.isDirectory(data)) {
            return Set.of();
        }
        try (Stream<Path> files = Files.list(data)) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.startsWith("flink-") && name.endsWith(".lance"))
                    .collect(Collectors.toSet());
        }
    }

    @SuppressWarnings("try") // The SDK's close() declares Exception.
    long rowsInFiles(List<String> names) throws Exception {
        long rows = 0;
        try (BufferAllocator allocator = new RootAllocator()) {
            for (String name : names) {
                String file = Path.of(path, "data", name).toString();
                try (LanceFileReader reader = LanceFileReader.open(file, allocator)) {
                    rows += reader.numRows();
                }
            }
        }
        return rows;
    }

    /** The names of the data files that the latest version lists. */
    Set<String> committedFiles() {
        try (Dataset table = Dataset.open().uri(path).build()) {
            return table.getFragments().stream()
                    .flatMap(fragment -> fragment.metadata().getFiles().stream())
                    .map(DataFile::getPath)
                    .collect(Collectors.toSet());
        }
    }

    List<Version> versionsSince(Instant start) {
        try (Dataset table = Dataset.open().uri(path).build()) {
            return table.listVersions().stream()
                    .filter(version -> version.getDataTime().toInstant().isAfter(start))
                    .toList();
        }
    }

    @SuppressWarnings("try") // The SDK's close() declares Exception.
    List<FlightFeatures> rows() throws Exception {
        List<FlightFeatures> rows = new ArrayList<>();
        try (Dataset table = Dataset.open().uri(path).build();
                LanceScanner scanner = table.newScan();
                ArrowReader batches = scanner.scanBatches()) {
            while (batches.loadNextBatch()) {
                VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                for (int row = 0; row < batch.getRowCount(); row++) {
                    rows.add(read(batch, row));
                }
            }
        }
        return rows;
    }

    private static FlightFeatures read(VectorSchemaRoot batch, int row) {
        List<?> vector = (List<?>) batch.getVector("features").getObject(row);
        float[] features = new float[vector.size()];
        for (int i = 0; i < features.length; i++) {
            features[i] = (Float) vector.get(i);
        }
        return new FlightFeatures(
                (LocalDateTime) batch.getVector("date").getObject(row),
                (Integer) batch.getVector("delay").getObject(row),
                (Integer) batch.getVector("distance").getObject(row),
                batch.getVector("origin").getObject(row).toString(),
                batch.getVector("destination").getObject(row).toString(),
                features);
    }
}
