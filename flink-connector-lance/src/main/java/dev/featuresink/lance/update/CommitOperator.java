package dev.featuresink.lance.update;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.UpdateRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Collects all patches, and commits them when the input ends. It has a single subtask. */
final class CommitOperator extends AbstractStreamOperator<Void>
        implements OneInputStreamOperator<byte[], Void>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final Statement statement;
    private transient List<Patch> patches;

    @SuppressWarnings("NullAway.Init") // Flink calls open first.
    CommitOperator(Statement statement) {
        this.statement = statement;
    }

    @Override
    public void open() throws Exception {
        super.open();
        patches = new ArrayList<>();
    }

    @Override
    public void processElement(StreamRecord<byte[]> element) throws IOException {
        patches.add(Patch.decode(element.getValue()));
    }

    @Override
    public void endInput() throws IOException, InterruptedException {
        // The writers finish in any order.
        patches.sort(Comparator.comparingInt(Patch::fragment));
        try (LanceTable table = statement.loader().load()) {
            UpdateRecord result = UpdateCommitter.commit(statement, table, patches);
            getRuntimeContext().getLongCounter("lance.rowsChanged").add(result.changed());
            getRuntimeContext().getLongCounter("lance.rowsSkipped").add(result.skipped());
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }
}
