package dev.featuresink.lance.update;

import static org.apache.flink.util.Preconditions.checkState;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.source.RowOrigin;
import java.io.IOException;
import java.util.List;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Writes the patches of its share of the fragments, from matched rows that are sorted by address.
 */
final class PatchOperator extends AbstractStreamOperator<byte[]>
        implements OneInputStreamOperator<RowData, byte[]>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final Statement statement;

    private transient @Nullable LanceTable table;
    private transient @Nullable PatchWriter writer;
    private transient long version;

    PatchOperator(Statement statement) {
        this.statement = statement;
    }

    @Override
    public void processElement(StreamRecord<RowData> element) throws IOException {
        RowOrigin origin =
                UpdateJob.originOf(element.getValue(), statement.columns().getFieldCount());
        try {
            if (writer == null) {
                table = statement.loader().load();
                writer =
                        PatchWriter.open(
                                statement,
                                table,
                                UpdateCommitter.readVersion(statement, table, origin));
                version = origin.version();
            }
            checkState(origin.version() == version, "The rows are of different versions.");
            writer.add(origin.address(), element.getValue());
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    @Override
    public void endInput() throws IOException {
        try {
            for (Patch patch : writer == null ? List.<Patch>of() : writer.finish()) {
                output.collect(new StreamRecord<>(patch.encode()));
            }
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(writer, table, super::close);
    }
}
