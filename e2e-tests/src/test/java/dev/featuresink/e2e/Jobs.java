package dev.featuresink.e2e;

import dev.featuresink.lance.LanceSink;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;

/** Small bounded jobs. */
final class Jobs {
    private Jobs() {}

    static void write(String path, RowType type, List<RowData> rows, Map<String, String> options)
            throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setParallelism(1);
        env.fromData(rows, InternalTypeInfo.of(type))
                .sinkTo(
                        LanceSink.builder()
                                .setPath(path)
                                .setSchema(type)
                                .setOptions(options)
                                .build());
        env.execute();
    }

    static void sql(String... statements) throws ExecutionException, InterruptedException {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        tables.getConfig().set("table.local-time-zone", "UTC").set("parallelism.default", "1");
        for (String statement : statements) {
            tables.executeSql(statement).await();
        }
    }

    /** A {@code CREATE TABLE} of the Lance table {@code t}. */
    static String createTable(String columns, String path, Map<String, String> storageOptions) {
        String storage =
                storageOptions.entrySet().stream()
                        .map(
                                each ->
                                        ", 'storage.%s' = '%s'"
                                                .formatted(each.getKey(), each.getValue()))
                        .collect(Collectors.joining());
        return "CREATE TABLE t (%s) WITH ('connector' = 'lance', 'path' = '%s'%s)"
                .formatted(columns, path, storage);
    }
}
