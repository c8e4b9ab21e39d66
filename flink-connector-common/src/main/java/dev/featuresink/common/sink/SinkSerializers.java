package dev.featuresink.common.sink;

import dev.featuresink.common.protocol.ChainState;
import dev.featuresink.common.protocol.EventTime;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.serde.VersionedJson;
import java.util.List;

/** The stored forms of what the writers report and what the aggregator keeps in its state. */
final class SinkSerializers {
    static final JsonSerializer<WriterReport> REPORT =
            new JsonSerializer<>(
                    new VersionedJson<>(
                            "writer-report",
                            2,
                            WriterReport.class,
                            List.of(json -> json.putArray("badRows"))));
    static final JsonSerializer<ChainState> CHAIN =
            new JsonSerializer<>(
                    new VersionedJson<>(
                            "chain-state",
                            2,
                            ChainState.class,
                            List.of(json -> json.put("recordedWatermark", EventTime.NONE))));

    private SinkSerializers() {}
}
