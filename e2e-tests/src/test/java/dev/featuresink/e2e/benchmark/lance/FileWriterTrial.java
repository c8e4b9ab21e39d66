package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.Cluster;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import dev.featuresink.lance.arrow.write.BatchBuilder;
import dev.featuresink.lance.arrow.write.PageCacheEstimate;
import dev.featuresink.lance.sink.RollingFileWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.table.data.RowData;
import org.lance.file.LanceFileReader;
import org.lance.file.LanceFileWriter;

/**
 * Lance's file writer alone, on as many threads as the job has, with the sink's schema and encoding
 * settings. It writes a few ready batches over and over, and makes no commit.
 */
record FileWriterTrial(Workload workload) implements Trial {
    private static final int BATCHES = 4;
    private static final long ROWS_PER_FILE = 1 << 20;

    @Override
    public Prepared prepare(long rows, Path directory) throws IOException {
        BufferAllocator allocator = new RootAllocator();
        List<VectorSchemaRoot> batches = new ArrayList<>();
        List<Callable<Void>> writers = new ArrayList<>();
        for (int i = 0; i < Cluster.PARALLELISM; i++) {
            List<VectorSchemaRoot> own = readyBatches(i, allocator);
            long share = (rows + i) / Cluster.PARALLELISM;
            String stem = directory.resolve("writer-" + i).toString();
            batches.addAll(own);
            writers.add(() -> write(own, share, stem, allocator));
        }
        return () -> {
            ExecutorService threads = Executors.newFixedThreadPool(writers.size());
            for (Future<Void> writer : threads.invokeAll(writers)) {
                writer.get();
            }
            threads.shutdown();
            return () -> {
                batches.forEach(VectorSchemaRoot::close);
                return countRows(directory, allocator);
            };
        };
    }

    private List<VectorSchemaRoot> readyBatches(int seed, BufferAllocator allocator)
            throws IOException {
        LongFunction<RowData> generator = workload.generator(seed);
        List<VectorSchemaRoot> batches = new ArrayList<>();
        long number = 0;
        try (BatchBuilder batch =
                new BatchBuilder(
                        workload.rowType(), Layouts.of(workload), workload.label(), allocator)) {
            while (batches.size() < BATCHES) {
                while (batch.bytes() < RollingFileWriter.MAX_BATCH_BYTES) {
                    batch.append(generator.apply(number++), Long.MAX_VALUE);
                }
                batches.add(batch.export(new PageCacheEstimate()));
                batch.clear(0);
            }
        }
        return batches;
    }

    private Void write(
            List<VectorSchemaRoot> batches, long rows, String stem, BufferAllocator allocator)
            throws Exception {
        Optional<String> format = Optional.of(Layouts.of(workload).format().toString());
        long written = 0;
        int next = 0;
        while (written < rows) {
            long fileEnd = Math.min(rows, written + ROWS_PER_FILE);
            String file = stem + "-" + written + ".lance";
            try (LanceFileWriter writer =
                    LanceFileWriter.open(file, allocator, null, format, Map.of())) {
                while (written < fileEnd) {
                    VectorSchemaRoot batch = batches.get(next++ % batches.size());
                    if (batch.getRowCount() > rows - written) {
                        batch.setRowCount((int) (rows - written));
                    }
                    writer.write(batch);
                    written += batch.getRowCount();
                }
            }
        }
        return null;
    }

    private static long countRows(Path directory, BufferAllocator allocator) throws Exception {
        long rows = 0;
        try (allocator;
                Stream<Path> files = Files.list(directory)) {
            for (Path file : files.toList()) {
                try (LanceFileReader reader = LanceFileReader.open(file.toString(), allocator)) {
                    rows += reader.numRows();
                }
            }
        }
        return rows;
    }
}
