package dev.featuresink.common.faults;

import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;

/** A replayable, rescalable source of the ids from {@code first} on, as far as the test allows. */
@SuppressWarnings("deprecation") // A function is a tenth of the code of a unified source.
final class Feed extends RichParallelSourceFunction<Long> implements CheckpointedFunction {
    private static final long serialVersionUID = 1L;
    static final int SPLITS = 4;

    /** The test's end of a feed. */
    static final class Gate {
        /** The id that each split sends next. */
        final Map<Long, Long> next = new ConcurrentHashMap<>();

        /** The id at which a split ends. */
        final Map<Long, Long> ends = new ConcurrentHashMap<>();

        volatile long limit;
    }

    private final Shared<Gate> gate;
    private final long first;
    private final ArrayList<Long> next = new ArrayList<>();
    private transient ListState<Long> state;
    private volatile boolean cancelled;

    Feed(Shared<Gate> gate, long first) {
        this.gate = gate;
        this.first = first;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        state =
                context.getOperatorStateStore()
                        .getListState(new ListStateDescriptor<>("next", Long.class));
        state.get().forEach(next::add);
        int subtasks = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
        int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        for (int split = subtask; split < SPLITS && !context.isRestored(); split += subtasks) {
            next.add(first + split);
        }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        state.update(next);
    }

    @Override
    public void run(SourceContext<Long> context) throws InterruptedException {
        Gate shared = gate.get();
        while (!cancelled && !next.stream().allMatch(id -> id >= end(shared, id))) {
            boolean sent = false;
            for (int i = 0; i < next.size(); i++) {
                long id = next.get(i);
                if (id < Math.min(shared.limit, end(shared, id))) {
                    synchronized (context.getCheckpointLock()) {
                        context.collect(id);
                        next.set(i, id + SPLITS);
                    }
                    sent = true;
                }
                shared.next.put(id % SPLITS, next.get(i));
            }
            if (!sent) {
                Thread.sleep(5);
            }
        }
    }

    private static long end(Gate shared, long id) {
        return shared.ends.getOrDefault(id % SPLITS, Long.MAX_VALUE);
    }

    @Override
    public void cancel() {
        cancelled = true;
    }
}
