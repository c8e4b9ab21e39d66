package dev.featuresink.common.sink;

import dev.featuresink.common.OnBadRow;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.BadRowFile;
import dev.featuresink.common.protocol.BadRows;
import dev.featuresink.common.protocol.Chain;
import dev.featuresink.common.protocol.ChainState;
import dev.featuresink.common.protocol.CommitPolicy;
import dev.featuresink.common.protocol.CommitTarget;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.WriterReport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Merges all writers' reports into one committable for each checkpoint. It has a single subtask.
 *
 * <p>It groups reports by the barriers that it receives, and ignores the checkpoint ids that Flink
 * puts on them. Those ids can be wrong: a writer that finishes early guesses its id, and the
 * reports of an aborted checkpoint belong to the next checkpoint.
 */
final class AggregatorOperator extends AbstractStreamOperator<CommittableMessage<CommitTask>>
        implements OneInputStreamOperator<
                        CommittableMessage<WriterReport>, CommittableMessage<CommitTask>>,
                BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final SinkFormat format;
    private final CommitPolicy policy;

    private transient ListState<byte[]> state;
    private transient Chain chain;
    private transient List<BadRowFile> badRows;
    private transient @Nullable String restoredRun;
    private transient long lastCheckpoint;
    private transient boolean ended;

    @SuppressWarnings("NullAway.Init") // Flink calls initializeState first.
    AggregatorOperator(SinkFormat format, CommitPolicy policy) {
        this.format = format;
        this.policy = policy;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        state =
                context.getOperatorStateStore()
                        .getListState(
                                new ListStateDescriptor<>(
                                        "chain", BytePrimitiveArraySerializer.INSTANCE));
        ChainState restored = null;
        for (byte[] bytes : state.get()) {
            try {
                restored =
                        SimpleVersionedSerialization.readVersionAndDeSerialize(
                                SinkSerializers.CHAIN, bytes);
            } catch (UnrecoverableException e) {
                throw new SuppressRestartsException(e);
            }
        }
        lastCheckpoint = context.getRestoredCheckpointId().orElse(0);
        badRows = new ArrayList<>();
        restoredRun = restored == null ? null : restored.run();
        String jobId = getRuntimeContext().getJobInfo().getJobId().toString();
        chain =
                new Chain(
                        policy.mode(),
                        jobId,
                        restored,
                        lastCheckpoint,
                        this::listFiles,
                        format::commitsWithoutRows);
    }

    private Collection<String> listFiles(String prefix) throws IOException {
        try (CommitTarget target = format.openTarget(format.openStore())) {
            return target.listFiles(prefix);
        }
    }

    @Override
    public void processElement(StreamRecord<CommittableMessage<WriterReport>> element) {
        if (element.getValue() instanceof CommittableWithLineage<WriterReport> report) {
            chain.add(report.getCommittable());
            badRows.addAll(report.getCommittable().badRows());
        }
    }

    /**
     * Barriers are aligned here, so every row that came before this watermark is reported by the
     * next barrier.
     */
    @Override
    public void processWatermark(Watermark mark) throws Exception {
        chain.advance(mark.getTimestamp());
        super.processWatermark(mark);
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpointId) throws IOException {
        if (!ended) {
            lastCheckpoint = checkpointId;
            emit(checkpointId);
        }
    }

    /**
     * Emits the last committable under the next checkpoint id, so that any later checkpoint commits
     * it.
     */
    @Override
    public void endInput() throws IOException {
        ended = true;
        emit(lastCheckpoint + 1);
    }

    @SuppressWarnings("deprecation") // Flink 1.20 has only this constructor of the summary.
    private void emit(long checkpointId) throws IOException {
        Optional<Committable> sealed = chain.seal(checkpointId, ended);
        if (sealed.isPresent()) {
            CommitTask task = new CommitTask(sealed.get(), takeBadRows(sealed.get()), null);
            output.collect(
                    new StreamRecord<>(new CommittableSummary<>(0, 1, checkpointId, 1, 1, 0)));
            output.collect(new StreamRecord<>(new CommittableWithLineage<>(task, checkpointId, 0)));
        }
    }

    private @Nullable BadRows takeBadRows(Committable sealed) {
        if (policy.onBadRow() == OnBadRow.FAIL) {
            return null;
        }
        List<BadRowFile> files = List.copyOf(badRows);
        badRows.clear();
        return new BadRows(
                policy.badRowsPath(), files, sealed.run().equals(restoredRun) ? null : restoredRun);
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        super.snapshotState(context);
        state.clear();
        Optional<ChainState> current = chain.state();
        if (current.isPresent()) {
            state.add(
                    SimpleVersionedSerialization.writeVersionAndSerialize(
                            SinkSerializers.CHAIN, current.get()));
        }
    }
}
