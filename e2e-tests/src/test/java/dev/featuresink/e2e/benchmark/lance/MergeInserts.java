package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.arrow.write.BatchBuilder;
import dev.featuresink.lance.arrow.write.PageCacheEstimate;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.maintenance.Indexer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.flink.table.data.RowData;
import org.lance.Dataset;
import org.lance.merge.MergeInsertParams;

/** Lance's {@code mergeInsert}, with or without an index on the key. */
final class MergeInserts extends SinkUpserts {
    private final boolean indexed;
    private final BufferAllocator allocator = new RootAllocator();
    private Dataset dataset;

    MergeInserts(Path directory, boolean indexed) throws IOException {
        super(directory);
        this.indexed = indexed;
    }

    @Override
    public void fill(Iterator<RowData> rows) throws Exception {
        super.fill(rows);
        if (indexed) {
            try (ObjectStore store = location.openStore()) {
                new Indexer(TableLoader.of(location).loadOn(store))
                        .build(new IndexSpec("id", IndexSpec.Kind.BTREE, null), 1);
            }
        }
        dataset = Dataset.open().allocator(allocator).uri(location.toString()).build();
    }

    @Override
    public void upsert(List<RowData> rows) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (BatchBuilder batch =
                new BatchBuilder(TYPE, REQUEST.resolve(null, "t"), "t", allocator)) {
            rows.forEach(row -> batch.append(row, Long.MAX_VALUE));
            try (VectorSchemaRoot root = batch.export(new PageCacheEstimate());
                    ArrowStreamWriter writer = new ArrowStreamWriter(root, null, bytes)) {
                writer.writeBatch();
            }
        }
        try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
            Data.exportArrayStream(
                    allocator,
                    new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), allocator),
                    stream);
            Dataset before = dataset;
            dataset =
                    before.mergeInsert(
                                    new MergeInsertParams(List.of("id")).withMatchedUpdateAll(),
                                    stream)
                            .dataset();
            before.close();
        }
    }

    @Override
    public void close() throws IOException {
        dataset.close();
        super.close();
    }
}
