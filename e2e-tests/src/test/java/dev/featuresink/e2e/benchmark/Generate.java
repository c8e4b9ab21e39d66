package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;

/** A workload's rows as a job's input. */
public final class Generate extends RichMapFunction<Long, RowData> {
    private static final long serialVersionUID = 1L;
    private static final String COUNTER = "generated";

    private final Workload workload;
    private final boolean binary;
    private final LongCounter count = new LongCounter();
    private transient LongFunction<RowData> generator;
    private transient RowDataSerializer serializer;

    private Generate(Workload workload, boolean binary) {
        this.workload = workload;
        this.binary = binary;
    }

    /** Rows of Java objects, as a user's function makes them. */
    public static DataStream<RowData> stream(
            StreamExecutionEnvironment env, Workload workload, long rows) {
        return new Generate(workload, false).on(env, rows);
    }

    /** Attaches a SQL job that inserts binary rows, as after a shuffle, into a table. */
    public static void insert(
            StreamExecutionEnvironment env,
            Workload workload,
            long rows,
            Map<String, String> tableOptions) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView("source", new Generate(workload, true).on(env, rows));
        String with =
                tableOptions.entrySet().stream()
                        .map(option -> quote(option.getKey()) + " = " + quote(option.getValue()))
                        .collect(Collectors.joining(", "));
        tables.executeSql("CREATE TABLE target (%s) WITH (%s)".formatted(workload.columns(), with));
        tables.createStatementSet()
                .addInsertSql("INSERT INTO target SELECT * FROM source")
                .attachAsDataStream();
    }

    /** How many rows the job has made. */
    public static long count(JobExecutionResult job) {
        return job.<Long>getAccumulatorResult(COUNTER);
    }

    private static String quote(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    private DataStream<RowData> on(StreamExecutionEnvironment env, long rows) {
        return env.fromSequence(1, rows).map(this, InternalTypeInfo.of(workload.rowType()));
    }

    @Override
    public void open(OpenContext context) throws IOException {
        generator = workload.generator(getRuntimeContext().getTaskInfo().getIndexOfThisSubtask());
        serializer = new RowDataSerializer(workload.rowType());
        getRuntimeContext().addAccumulator(COUNTER, count);
    }

    @Override
    public RowData map(Long number) {
        count.add(1L);
        RowData row = generator.apply(number);
        return binary ? serializer.toBinaryRow(row) : row;
    }
}
