package dev.featuresink.lance.arrow.write;

import dev.featuresink.lance.schema.FlinkTypes;
import java.util.List;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.types.logical.LogicalType;

/** Builds a column of maps or multisets. */
final class MapBuilder extends ColumnBuilder {
    private final Offsets offsets;
    private final Buffer noNulls;
    private final ColumnBuilder keys;
    private final ColumnBuilder values;

    MapBuilder(Column column, BatchMemory memory) {
        super(column, memory);
        List<LogicalType> types = FlinkTypes.keyAndValue(column.type());
        List<Field> fields = column.field().getChildren().get(0).getChildren();
        offsets = new Offsets(column, memory);
        noNulls = memory.newBuffer();
        keys = column.child(".key", types.get(0).copy(false), fields.get(0)).newBuilder(memory);
        values = column.child(".value", types.get(1), fields.get(1)).newBuilder(memory);
    }

    @Override
    void setValue(int index, Cells cells, int at) {
        MapData map = cells.getMap(at);
        int start = offsets.setLength(index, map.size());
        keys.setAll(start, map.keyArray());
        values.setAll(start, map.valueArray());
    }

    @Override
    void setBlank(int index) {
        offsets.setLength(index, 0);
    }

    @Override
    void exportValues(int count, long nestingBytes, BatchParts parts) {
        int entries = offsets.start(count);
        parts.buffers.add(offsets.export(count));
        parts.nodes.add(new ArrowFieldNode(entries, 0));
        parts.buffers.add(noNulls.slice(0));
        keys.export(entries, nestingBytes + (long) count * Long.BYTES, parts);
        values.export(entries, nestingBytes + (long) count * Long.BYTES, parts);
    }
}
