package dev.featuresink.lance;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Finding an element's writer converts only its key. */
class KeyedConversionITCase {
    @RegisterExtension
    static final MiniClusterExtension CLUSTER =
            new MiniClusterExtension(
                    new MiniClusterResourceConfiguration.Builder()
                            .setNumberSlotsPerTaskManager(2)
                            .build());

    private static final AtomicInteger CONVERSIONS = new AtomicInteger();
    private static final int CHANGES = 100;
    private static final int KEYS = 7;

    @TempDir private Path directory;

    /** Text that counts how often the sink converts it. */
    public static final class CountedText implements CharSequence {
        private final String text;

        CountedText(long number) {
            text = Long.toString(number);
        }

        @Override
        public int length() {
            return text.length();
        }

        @Override
        public char charAt(int index) {
            return text.charAt(index);
        }

        @Override
        public CharSequence subSequence(int start, int end) {
            return text.subSequence(start, end);
        }

        @Override
        public String toString() {
            CONVERSIONS.incrementAndGet();
            return text;
        }
    }

    /** A POJO whose key is not its first field. */
    public static final class Change {
        public CharSequence text;
        public long id;
    }

    enum Element {
        POJO,
        POSITIONAL_ROW,
        NAMED_ROW
    }

    @ParameterizedTest
    @EnumSource
    void columnOutsideTheKeyIsConvertedOnce(Element element) throws Exception {
        CONVERSIONS.set(0);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        DataStream<Long> numbers = env.setParallelism(1).fromSequence(0, CHANGES - 1);
        if (element == Element.POJO) {
            write(numbers.map(KeyedConversionITCase::pojo), Change.class);
        } else {
            boolean named = element == Element.NAMED_ROW;
            write(
                    numbers.map(number -> row(number, named))
                            .returns(
                                    Types.ROW_NAMED(
                                            named
                                                    ? new String[] {"text", "id"}
                                                    : new String[] {"f0", "f1"},
                                            Types.GENERIC(CharSequence.class),
                                            Types.LONG)),
                    Row.class);
        }
        env.execute();

        assertThat(CONVERSIONS).hasValue(CHANGES);
        List<String> stored =
                env.fromSource(
                                LanceSource.builder().setPath(directory.toString()).build(),
                                WatermarkStrategy.noWatermarks(),
                                "table")
                        .map(row -> row.getLong(1) + "=" + row.getString(0))
                        .executeAndCollect(CHANGES);
        assertThat(stored)
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.range(CHANGES - KEYS, CHANGES)
                                .mapToObj(number -> number % KEYS + "=" + number)
                                .toList());
    }

    private static Change pojo(long number) {
        Change change = new Change();
        change.text = new CountedText(number);
        change.id = number % KEYS;
        return change;
    }

    private static Row row(long number, boolean named) {
        if (!named) {
            return Row.of(new CountedText(number), number % KEYS);
        }
        Row row = Row.withNames();
        row.setField("text", new CountedText(number));
        row.setField("id", number % KEYS);
        return row;
    }

    private <T> void write(DataStream<T> changes, Class<T> type) {
        changes.sinkTo(
                        LanceSink.builder(type)
                                .setPath(directory.toString())
                                .setSchema(
                                        DataTypes.ROW(
                                                DataTypes.FIELD("text", DataTypes.STRING()),
                                                DataTypes.FIELD(
                                                        "id", DataTypes.BIGINT().notNull())))
                                .setPrimaryKey("id")
                                .build())
                .setParallelism(2);
    }
}
