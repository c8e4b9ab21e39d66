package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.testing.LanceTables;
import dev.featuresink.lance.testing.Sql;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job's watermark passes through two writers and into the table. */
class SinkWatermarkITCase {
    @RegisterExtension static final MiniClusterExtension CLUSTER = Sql.cluster();

    @TempDir Path directory;

    public record Event(long id) {}

    private static final class AtEachEvent implements WatermarkGenerator<Event> {
        @Override
        public void onEvent(Event event, long timestamp, WatermarkOutput output) {
            output.emitWatermark(new Watermark(1000 * event.id()));
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput output) {}
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void dataStream(boolean keyed) throws Exception {
        String path = directory.resolve("t.lance").toString();
        LanceSinkBuilder<Event> sink = LanceSink.builder(Event.class).setPath(path);
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(1);
        env.fromSequence(1, 5)
                .map(Event::new)
                .assignTimestampsAndWatermarks(
                        WatermarkStrategy.forGenerator(context -> new AtEachEvent()))
                .sinkTo((keyed ? sink.setPrimaryKey("id") : sink).build())
                .setParallelism(2);
        env.execute();

        assertThat(LanceTables.watermarks(path)).containsExactly(5000L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", ", PRIMARY KEY (id) NOT ENFORCED"})
    void sql(String key) throws Exception {
        String path = directory.resolve("t.lance").toString();
        Sql sql = Sql.in(RuntimeExecutionMode.STREAMING);
        sql.tables().getConfig().set("parallelism.default", "1");
        sql.run(
                        """
                        CREATE TABLE events (id BIGINT NOT NULL, t AS TO_TIMESTAMP_LTZ(id * 1000, 3), WATERMARK FOR t AS t)
                        WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '5')
                        """)
                .declare("t", "id BIGINT" + key, path, "sink.parallelism=2")
                .run("INSERT INTO t SELECT id FROM events%s", key.isEmpty() ? "" : " GROUP BY id");

        assertThat(
                        Sql.batch()
                                .useCatalog(directory, Map.of())
                                .rows("SELECT version, writer_watermark FROM `t$history`"))
                .containsExactly("1, 1970-01-01T00:00:05Z");

        assertThat(LanceTables.watermarks(path)).containsExactly(5000L);
    }
}
