package dev.featuresink.common.source;

import dev.featuresink.common.serde.JsonSerializer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.DynamicParallelismInference;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/**
 * A source of rows whose splits and enumerator state are records, stored as versioned JSON.
 *
 * @param <S> the type of the splits
 * @param <C> the type of the enumerator's state
 */
@Internal
public abstract class SplitSource<S extends SourceSplit, C>
        implements Source<RowData, S, C>, DynamicParallelismInference {
    private static final long serialVersionUID = 1L;

    private final JsonSerializer<S> splits;
    private final JsonSerializer<C> enumeratorStates;
    private final boolean follows;
    private final boolean aggregates;

    /**
     * {@code follows} says that the source keeps reading new rows, and so never ends. {@code
     * aggregates} says that it emits a single row of aggregates.
     */
    protected SplitSource(
            JsonSerializer<S> splits,
            JsonSerializer<C> enumeratorStates,
            boolean follows,
            boolean aggregates) {
        this.splits = splits;
        this.enumeratorStates = enumeratorStates;
        this.follows = follows;
        this.aggregates = aggregates;
    }

    @Override
    public Boundedness getBoundedness() {
        return follows ? Boundedness.CONTINUOUS_UNBOUNDED : Boundedness.BOUNDED;
    }

    @Override
    public SimpleVersionedSerializer<S> getSplitSerializer() {
        return splits;
    }

    @Override
    public SimpleVersionedSerializer<C> getEnumeratorCheckpointSerializer() {
        return enumeratorStates;
    }

    /** Without this, Flink's batch scheduler runs the source with one subtask. */
    @Override
    public int inferParallelism(Context context) {
        return aggregates ? 1 : context.getParallelismInferenceUpperBound();
    }
}
