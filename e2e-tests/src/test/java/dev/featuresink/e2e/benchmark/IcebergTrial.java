package dev.featuresink.e2e.benchmark;

import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.IcebergSink;
import org.apache.iceberg.hadoop.HadoopTables;

/** Iceberg's sink, on a new unpartitioned table with these properties. */
public record IcebergTrial(Workload workload, Map<String, String> properties) implements JobTrial {
    public static final Map<String, String> UNCOMPRESSED =
            Map.of("write.parquet.compression-codec", "uncompressed");

    @Override
    public void define(StreamExecutionEnvironment env, long rows, Path directory) {
        ResolvedSchema schema =
                DataTypeUtils.expandCompositeTypeToSchema(
                        TypeConversions.fromLogicalToDataType(workload.rowType()));
        new HadoopTables(hadoop())
                .create(
                        FlinkSchemaUtil.convert(schema),
                        PartitionSpec.unpartitioned(),
                        properties,
                        directory.toString());
        IcebergSink.forRowData(Generate.stream(env, workload, rows))
                .tableLoader(TableLoader.fromHadoopTable(directory.toString(), hadoop()))
                .append();
    }

    @Override
    public long countRows(JobExecutionResult job, Path directory) {
        return Long.parseLong(
                new HadoopTables(hadoop())
                        .load(directory.toString())
                        .currentSnapshot()
                        .summary()
                        .get("total-records"));
    }

    /** Without the checksum files that Hadoop adds on a local disk, and on no object store. */
    public static Configuration hadoop() {
        Configuration hadoop = new Configuration();
        hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName());
        return hadoop;
    }
}
