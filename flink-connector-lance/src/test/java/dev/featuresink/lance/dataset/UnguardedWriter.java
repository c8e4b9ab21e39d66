package dev.featuresink.lance.dataset;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.arrow.write.BatchBuilder;
import dev.featuresink.lance.arrow.write.DataFiles;
import dev.featuresink.lance.arrow.write.PageCacheEstimate;
import dev.featuresink.lance.schema.LayoutRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.table.data.RowData;
import org.lance.file.LanceFileWriter;

/** Hands rows straight to Lance's file writer, without a {@link PagePlan}. */
public final class UnguardedWriter {
    private UnguardedWriter() {}

    static PendingFile write(SparseList list, Path file) throws Exception {
        List<RowData> rows = list.rows();
        LayoutRequest request = new LayoutRequest(list.rowType(), Map.of(), list.format());
        Files.createDirectories(file.getParent());
        try (BufferAllocator allocator = new RootAllocator();
                BatchBuilder batch =
                        new BatchBuilder(
                                list.rowType(), request.resolve(null, "t"), "t", allocator);
                LanceFileWriter writer =
                        LanceFileWriter.open(
                                file.toString(),
                                allocator,
                                null,
                                Optional.of(list.format().toString()),
                                Map.of())) {
            for (int i = 0; i < rows.size(); i++) {
                batch.append(rows.get(i), BatchBuilder.MAX_BYTES);
                if (batch.bytes() > 9 << 20 || i == rows.size() - 1) {
                    try (VectorSchemaRoot root = batch.export(new PageCacheEstimate())) {
                        writer.write(root);
                    }
                    batch.clear(0);
                }
            }
        }
        return new PendingFile(file.getFileName().toString(), rows.size(), Files.size(file));
    }

    /**
     * Takes a {@link SparseList} and a directory. It runs in a JVM of its own, as Lance may abort.
     */
    public static void main(String[] arguments) throws Exception {
        SparseList list = SparseList.valueOf(arguments[0]);
        Path table = Path.of(arguments[1]);
        PendingFile file = write(list, table.resolve("data/rows.lance"));
        List<Object> read =
                DataFiles.read(table, List.of(file)).stream().map(row -> row.get("l")).toList();
        System.out.println(
                read.equals(list.column()) ? "The rows are right." : "The rows are wrong.");
    }
}
