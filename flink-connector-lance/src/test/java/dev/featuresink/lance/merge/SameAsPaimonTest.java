package dev.featuresink.lance.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.WriteMode;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTables;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The same random changes go into a Lance table and into a real Paimon table with the same options.
 *
 * <p>What Paimon makes of a delete, or of a late partial update, depends on when it compacts. So it
 * gets one change a key at a time, and compacts after each. Our checkpoints fall anywhere.
 */
class SameAsPaimonTest {
    private static final List<String> COLUMNS = List.of("id", "s", "t", "a", "b", "c", "d", "e");
    private static final int KEYS = 150;
    private static final int ROUNDS = 8;
    private static final String SUM =
            " fields.a.aggregate-function=sum fields.b.aggregate-function=last_value";
    private static final String EXTREMES =
            " fields.c.aggregate-function=min fields.d.aggregate-function=max";

    @TempDir Path directory;

    static Stream<Arguments> cases() {
        String partial = "merge-engine=partial-update";
        String aggregation = "merge-engine=aggregation";
        String groups = " fields.s.sequence-group=a,b fields.t.sequence-group=c,d";
        return Stream.of(
                Arguments.of("sequence.field=s", true),
                Arguments.of("sequence.field=s,t ignore-delete=true", true),
                Arguments.of("ignore-delete=true", true),
                Arguments.of("merge-engine=first-row ignore-delete=true", true),
                Arguments.of(partial, false),
                Arguments.of(partial + " sequence.field=s ignore-delete=true", true),
                Arguments.of(partial + " partial-update.remove-record-on-delete=true", true),
                Arguments.of(partial + groups, true),
                Arguments.of(partial + groups + SUM, true),
                Arguments.of(partial + groups + SUM + EXTREMES, false),
                Arguments.of(
                        partial
                                + " fields.s,t.sequence-group=a,b,c"
                                + " fields.c.aggregate-function=last_non_null_value"
                                + SUM,
                        false),
                Arguments.of(aggregation + SUM, true),
                Arguments.of(aggregation + SUM + EXTREMES + " ignore-delete=true", true),
                Arguments.of(aggregation + SUM + EXTREMES + " sequence.field=s", false));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void bothTablesHaveTheSameRows(String settings, boolean retracts) throws Exception {
        Random random = new Random(Long.getLong("seed", 0) + settings.hashCode());
        String[] options = settings.split(" ");
        PrimaryKey key =
                new PrimaryKey(
                        AllTypes.rowType(String.join(" BIGINT, ", COLUMNS) + " BIGINT"),
                        List.of("id"));
        Path lance = directory.resolve("t.lance");
        try (PaimonTable paimon = new PaimonTable(directory.resolve("paimon"), COLUMNS, options);
                DirectJob ours =
                        new DirectJob(
                                DirectJob.merging(
                                        DirectJob.at(lance), key, DirectJob.LIMITS, options),
                                WriteMode.APPEND)) {
            for (int round = 0; round < ROUNDS; round++) {
                for (long id = 0; id < KEYS; id++) {
                    RowKind kind =
                            retracts && round > 0
                                    ? RowKind.values()[random.nextInt(4)]
                                    : RowKind.INSERT;
                    Object[] values = new Object[COLUMNS.size()];
                    Arrays.setAll(
                            values,
                            column -> random.nextInt(4) == 0 ? null : random.nextLong(-3, 9));
                    values[0] = id;
                    // Paimon stores a key's first row without a look at its sequence groups.
                    if (round == 0) {
                        values[1] = random.nextLong(4);
                        values[2] = random.nextLong(4);
                    }
                    paimon.write(kind.toByteValue(), values);
                    ours.write(GenericRowData.ofKind(kind, values));
                }
                paimon.commitAndCompact();
                if (random.nextBoolean() || round == ROUNDS - 1) {
                    ours.commit();
                    assertThat(
                                    LanceTables.rows(lance.toString()).stream()
                                            .map(row -> row.values().toString()))
                            .as("round %d", round)
                            .isNotEmpty()
                            .containsExactlyInAnyOrderElementsOf(paimon.rows());
                }
            }
        }
    }
}
