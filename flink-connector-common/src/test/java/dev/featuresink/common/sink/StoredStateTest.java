package dev.featuresink.common.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.BadRowFile;
import dev.featuresink.common.protocol.BadRows;
import dev.featuresink.common.protocol.ChainState;
import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.CommitOutcome;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.EventTime;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.TableStats;
import dev.featuresink.common.protocol.WriterReport;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The fixtures were written by each version of each format, and must stay readable. */
class StoredStateTest {
    private static final String RUN = "00000000000000aa";
    private static final CommitId ID = new CommitId("00000000000000cc", 2);
    private static final FileGroup GROUP =
            new FileGroup("a \"layout\"", List.of(new PendingFile("file-é", 3, 400)));

    private static final List<BadRowFile> BAD_ROWS =
            List.of(new BadRowFile("bad.pending", "1-0", 2));

    private static Committable committable(EventTime time) {
        return new Committable(
                "00000000000000bb",
                RUN,
                ID,
                new CommitId("00000000000000cc", 1),
                true,
                false,
                90,
                time,
                List.of(GROUP),
                List.of("orphan"),
                "job",
                7);
    }

    private static byte[] fixture(String name) throws IOException {
        try (InputStream stored =
                StoredStateTest.class.getResourceAsStream("/stored/" + name + ".json")) {
            return new String(stored.readAllBytes(), StandardCharsets.UTF_8)
                    .strip()
                    .getBytes(StandardCharsets.UTF_8);
        }
    }

    @Test
    void writerReportKeepsItsForm() throws IOException {
        WriterReport report = new WriterReport(RUN, "00000000000000dd", GROUP, 80);

        assertThat(SinkSerializers.REPORT.deserialize(1, fixture("writer-report-v1")))
                .isEqualTo(report);
        WriterReport skipping = new WriterReport(RUN, "00000000000000dd", GROUP, 80, BAD_ROWS);
        assertThat(SinkSerializers.REPORT.deserialize(2, fixture("writer-report-v2")))
                .isEqualTo(skipping);
        assertThat(SinkSerializers.REPORT.serialize(skipping))
                .isEqualTo(fixture("writer-report-v2"));
    }

    @Test
    void chainStateKeepsItsForm() throws IOException {
        ChainState state =
                new ChainState("00000000000000bb", RUN, ID, true, List.of("orphan"), 80, 70);

        assertThat(SinkSerializers.CHAIN.deserialize(2, fixture("chain-state-v2")))
                .isEqualTo(state);
        assertThat(SinkSerializers.CHAIN.serialize(state)).isEqualTo(fixture("chain-state-v2"));
        assertThat(SinkSerializers.CHAIN.deserialize(1, fixture("chain-state-v1")))
                .isEqualTo(
                        new ChainState(
                                "00000000000000bb",
                                RUN,
                                ID,
                                true,
                                List.of("orphan"),
                                80,
                                EventTime.NONE));
    }

    @Test
    void commitTaskKeepsItsForm() throws IOException {
        CommitOutcome outcome =
                new CommitOutcome(true, 1, 12, new TableStats(5, 4, 3, 2, Map.of("held", 1L)));
        CommitTask task = CommitTask.SERIALIZER.deserialize(1, fixture("commit-task-v1"));

        assertThat(task.committable()).isEqualTo(committable(EventTime.UNKNOWN));
        assertThat(task.outcome()).isEqualTo(outcome);

        Committable timed = committable(new EventTime(60, 70));
        assertThat(CommitTask.SERIALIZER.deserialize(2, fixture("commit-task-v2")).committable())
                .isEqualTo(timed);
        assertThat(task.badRows()).isEmpty();
        BadRows skipped = new BadRows("/bad", BAD_ROWS, "00000000000000ee");
        assertThat(CommitTask.SERIALIZER.deserialize(3, fixture("commit-task-v3")).badRows())
                .contains(skipped);
        assertThat(CommitTask.SERIALIZER.serialize(new CommitTask(timed, skipped, outcome)))
                .isEqualTo(fixture("commit-task-v3"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    {"format":"chain-state","formatVersion":3}   | Upgrade the connector
                    {"format":"chain-state","formatVersion":1}   | not a readable chain-state
                    {"format":"writer-report","formatVersion":1} | not a readable chain-state
                    {"format":"chain-st                          | not a readable chain-state
                    ''                                           | not a readable chain-state
                    """)
    void newerOrDamagedStateIsRefused(String stored, String message) {
        assertThatThrownBy(
                        () ->
                                SinkSerializers.CHAIN.deserialize(
                                        1, stored.getBytes(StandardCharsets.UTF_8)))
                .isInstanceOf(UnrecoverableException.class)
                .hasMessageContaining(message);
    }
}
