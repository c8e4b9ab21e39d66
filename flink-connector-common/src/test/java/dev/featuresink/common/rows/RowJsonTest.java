package dev.featuresink.common.rows;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** A skipped row is shown as it was sent, whether or not it fits its type. */
class RowJsonTest {
    private static final RowType TYPE =
            (RowType)
                    LogicalTypeParser.parse(
                            "ROW<s STRING, d DATE, c TIME(3), t TIMESTAMP_LTZ(3), n DECIMAL(20, 2),"
                                    + " b BYTES, v ARRAY<FLOAT>, m MAP<STRING, INT>, r ROW<x INT>>",
                            RowJsonTest.class.getClassLoader());

    private static final String JSON =
            """
            {"s":"a\\nb","d":"1970-01-02","c":"00:00:01.500","t":"1970-01-01T00:00:01Z",\
            "n":"123456789012345678.25","b":"AQI=","v":[0.1,"NaN",null],"m":[{"key":"k","value":1}],"r":{"x":null}}\
            """;

    @Test
    void javaGenericAndBinaryRowsLookTheSame() {
        Row row =
                Row.of(
                        "a\nb",
                        LocalDate.ofEpochDay(1),
                        LocalTime.parse("00:00:01.5"),
                        Instant.ofEpochSecond(1),
                        new BigDecimal("123456789012345678.25"),
                        new byte[] {1, 2},
                        new Float[] {0.1f, Float.NaN, null},
                        Map.of("k", 1),
                        new Row(1));
        RowData generic = new InputType<>(Row.class).converterTo(TYPE).toRowData(row);
        assertThat(RowJson.of(row, TYPE)).hasToString(JSON);
        assertThat(RowJson.of(generic, TYPE)).hasToString(JSON);
        assertThat(RowJson.of(new RowDataSerializer(TYPE).toBinaryRow(generic), TYPE))
                .hasToString(JSON);
    }

    @Test
    void valuesThatDoNotFitAreShownToo() {
        assertThat(RowJson.of(GenericRowData.of(StringData.fromBytes(new byte[] {-1}), true), TYPE))
                .hasToString("{\"s\":{\"base64\":\"/w==\"},\"d\":true}");
        assertThat(RowJson.of(Row.of(1, List.of(2)), TYPE.getTypeAt(8)))
                .hasToString("{\"x\":1,\"#1\":[2]}");
        Row named = Row.withNames();
        named.setField("unknown", 1);
        assertThat(RowJson.of(named, TYPE)).hasToString("{\"unknown\":1}");
        assertThat(
                        RowJson.of(
                                new JoinedRowData(GenericRowData.of(1L), GenericRowData.of(2)),
                                TYPE.getTypeAt(8)))
                .hasToString("{\"x\":\"(not INT)\",\"#1\":\"(not in the schema)\"}");
    }
}
