package dev.featuresink.common.lanes;

import dev.featuresink.common.serde.JsonSerializer;
import dev.featuresink.common.source.SplitSource;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/** Runs a {@link LaneFormat} on Flink's source API. */
@Internal
public final class LaneSource implements SplitSource.Ordered<Lane, LaneEnumeratorState> {
    private static final long serialVersionUID = 1L;
    private static final String OF_A_PLAIN_SCAN =
            "The restored state is of a plain scan, but the source now reads in event time, or with"
                + " a changelog, a range of versions or a consumer. Set the source up as it was."
                + " For a SQL table with a WATERMARK, that means 'scan.watermark-pushdown' ="
                + " 'false'.";

    static final JsonSerializer<Lane> LANES =
            new JsonSerializer<>("lane", Lane.class).refusingOthers(OF_A_PLAIN_SCAN);
    static final JsonSerializer<LaneEnumeratorState> ENUMERATOR_STATES =
            new JsonSerializer<>("lanes", LaneEnumeratorState.class)
                    .refusingOthers(OF_A_PLAIN_SCAN);

    private final LaneFormat<?> format;

    public LaneSource(LaneFormat<?> format) {
        this.format = format;
        SourceTime eventTime = format.eventTime();
        if (eventTime != null) {
            eventTime.inputsAmong(format.columns());
        }
    }

    @Override
    public Boundedness getBoundedness() {
        return format.boundedness();
    }

    @Override
    public SourceReader<RowData, Lane> createReader(SourceReaderContext context) {
        return LaneReader.of(format, context);
    }

    @Override
    public SplitEnumerator<Lane, LaneEnumeratorState> createEnumerator(
            SplitEnumeratorContext<Lane> context) {
        return restoreEnumerator(context, new LaneEnumeratorState(0, List.of()));
    }

    @Override
    public SplitEnumerator<Lane, LaneEnumeratorState> restoreEnumerator(
            SplitEnumeratorContext<Lane> context, LaneEnumeratorState state) {
        return new LaneEnumerator<>(format, context, state);
    }

    @Override
    public SimpleVersionedSerializer<Lane> getSplitSerializer() {
        return LANES;
    }

    @Override
    public SimpleVersionedSerializer<LaneEnumeratorState> getEnumeratorCheckpointSerializer() {
        return ENUMERATOR_STATES;
    }
}
