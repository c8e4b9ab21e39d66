package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.e2e.benchmark.IcebergTrial;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.iceberg.CombinedScanTask;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.sink.RowDataTaskWriterFactory;
import org.apache.iceberg.flink.source.DataIterator;
import org.apache.iceberg.flink.source.RowDataFileScanTaskReader;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.TaskWriter;
import org.apache.iceberg.io.WriteResult;

/** The writer of Iceberg's sink in upsert mode with its commit, and the reader of its source. */
final class IcebergUpserts implements UpsertTable {
    private final Table table;

    IcebergUpserts(Path directory) {
        Schema schema =
                FlinkSchemaUtil.convert(
                        DataTypeUtils.expandCompositeTypeToSchema(
                                TypeConversions.fromLogicalToDataType(TYPE)));
        table =
                new HadoopTables(IcebergTrial.hadoop())
                        .create(
                                schema,
                                PartitionSpec.unpartitioned(),
                                Map.of(),
                                directory.toString());
    }

    @Override
    public void fill(Iterator<RowData> rows) throws IOException {
        write(rows, false);
    }

    @Override
    public void upsert(List<RowData> rows) throws IOException {
        write(rows.iterator(), true);
    }

    private void write(Iterator<RowData> rows, boolean upserts) throws IOException {
        Set<Integer> key = upserts ? Set.of(table.schema().findField("id").fieldId()) : Set.of();
        RowDataTaskWriterFactory factory =
                new RowDataTaskWriterFactory(
                        table,
                        TYPE,
                        512L << 20,
                        FileFormat.PARQUET,
                        table.properties(),
                        key,
                        upserts);
        factory.initialize(0, 0);
        TaskWriter<RowData> writer = factory.create();
        while (rows.hasNext()) {
            writer.write(rows.next());
        }
        WriteResult files = writer.complete();
        RowDelta commit = table.newRowDelta();
        Stream.of(files.dataFiles()).forEach(commit::addRows);
        Stream.of(files.deleteFiles()).forEach(commit::addDeletes);
        commit.commit();
    }

    @Override
    public long read() throws IOException {
        long rows = 0;
        RowDataFileScanTaskReader reader =
                new RowDataFileScanTaskReader(
                        table.schema(), table.schema(), null, true, List.of());
        try (CloseableIterable<CombinedScanTask> tasks = table.newScan().planTasks()) {
            for (CombinedScanTask task : tasks) {
                try (DataIterator<RowData> found =
                        new DataIterator<>(reader, task, table.io(), table.encryption())) {
                    for (; found.hasNext(); found.next()) {
                        rows++;
                    }
                }
            }
        }
        return rows;
    }

    @Override
    public void close() {}
}
