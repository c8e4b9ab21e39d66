package dev.featuresink.common.faults;

import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;

/** Chained before a writer, it notes in the ledger which barrier each row came after. */
final class Witness implements MapFunction<Long, Long>, CheckpointedFunction {
    private static final long serialVersionUID = 1L;

    private final Shared<Ledger> ledger;
    private long lastBarrier;

    Witness(Shared<Ledger> ledger) {
        this.ledger = ledger;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {
        lastBarrier = context.getRestoredCheckpointId().orElse(0);
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) {
        lastBarrier = context.getCheckpointId();
    }

    @Override
    public Long map(Long id) {
        ledger.get().note(id, lastBarrier);
        return id;
    }
}
