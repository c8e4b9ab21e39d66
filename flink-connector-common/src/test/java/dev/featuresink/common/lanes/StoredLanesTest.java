package dev.featuresink.common.lanes;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredLanesTest {
    private static final String LANE =
            """
            "index":1,"count":2,"scan":"s","cursor":"c","finished":[5],"part":3,"rows":256,"watermark":-7\
            """;

    @Test
    void stateOfFormatVersion1IsRead() {
        Lane lane = new Lane(1, 2, "s", "c", List.of(5L), 3, 256, -7);

        assertThat(LaneSource.LANES.deserialize(1, stored("lane", LANE))).isEqualTo(lane);
        assertThat(
                        LaneSource.ENUMERATOR_STATES.deserialize(
                                1, stored("lanes", "\"lanes\":2,\"unassigned\":[{" + LANE + "}]")))
                .isEqualTo(new LaneEnumeratorState(2, List.of(lane)));
        assertThat(lane.finishedParts().stream()).containsExactly(0, 2);
    }

    private static byte[] stored(String format, String components) {
        return "{\"format\":\"%s\",\"formatVersion\":1,%s}"
                .formatted(format, components)
                .getBytes(StandardCharsets.UTF_8);
    }
}
