package dev.featuresink.lance.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.rows.RowConverter;
import java.util.Arrays;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.jspecify.annotations.Nullable;

/**
 * Sends all changes of a key to one writer, in their order.
 *
 * @param <T> the type of the stream's elements
 */
@Internal
public final class KeyRouter<T> implements KeySelector<T, Integer> {
    private static final long serialVersionUID = 1L;

    private final RowConverter<T> converter;
    private final RowData.FieldGetter[] parts;

    public KeyRouter(PrimaryKey key, RowConverter<T> converter) {
        // The writer converts the whole element, so converting more here would double the work.
        this.converter = converter.onlyColumns(key.positions());
        parts =
                Arrays.stream(key.positions())
                        .mapToObj(
                                at ->
                                        RowData.createFieldGetter(
                                                key.rowType().getTypeAt(at).copy(true), at))
                        .toArray(RowData.FieldGetter[]::new);
    }

    /** The result is not a keyed stream, or a batch job would sort it and lose the order. */
    public DataStream<T> route(DataStream<T> rows) {
        return new DataStream<>(
                rows.getExecutionEnvironment(), rows.keyBy(this, Types.INT).getTransformation());
    }

    /** A null element or key passes, since the writer refuses it with a better message. */
    @Override
    public Integer getKey(@Nullable T element) {
        int hash = 0;
        try {
            RowData row = element == null ? null : converter.toRowData(element);
            for (int i = 0; row != null && i < parts.length; i++) {
                hash = 31 * hash + hashOf(parts[i].getFieldOrNull(row));
            }
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
        return hash;
    }

    /** Two values that Lance stores as the same key get the same hash. */
    private static int hashOf(@Nullable Object value) {
        if (value instanceof TimestampData time) {
            return Long.hashCode(Math.floorDiv(time.getMillisecond(), 1000));
        }
        if (value instanceof DecimalData decimal) {
            return decimal.toBigDecimal().stripTrailingZeros().hashCode();
        }
        return value instanceof byte[] bytes ? Arrays.hashCode(bytes) : Objects.hashCode(value);
    }
}
