package dev.featuresink.common.rows;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.common.BadRowException;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Converts the {@code Row}s, POJOs or records of a stream. */
final class ObjectConverter<T> implements RowConverter<T> {
    private static final long serialVersionUID = 1L;

    private final RowType schema;
    private final int[] columns;
    private transient @Nullable StructConverter struct;

    ObjectConverter(Class<T> elementClass, RowType schema) {
        this(schema, IntStream.range(0, schema.getFieldCount()).toArray());
        new StructConverter("", schema).check(elementClass);
    }

    private ObjectConverter(RowType schema, int[] columns) {
        this.schema = schema;
        this.columns = columns;
    }

    @Override
    public RowConverter<T> onlyColumns(int[] positions) {
        return new ObjectConverter<>(schema, positions.clone());
    }

    @Override
    public RowData toRowData(@Nullable T value) {
        if (value == null) {
            throw new BadRowException(
                    "The stream holds a null in place of a row. Filter it out before the sink.");
        }
        if (struct == null) {
            struct = new StructConverter("", schema, columns);
        }
        try {
            return struct.convert(value);
        } catch (IllegalArgumentException e) {
            throw new BadRowException(String.valueOf(e.getMessage()), e);
        }
    }

    @Override
    public JsonNode toJson(T value) {
        return RowJson.of(value, schema);
    }
}
