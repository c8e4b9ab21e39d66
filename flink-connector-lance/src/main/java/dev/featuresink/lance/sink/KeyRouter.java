package dev.featuresink.lance.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.rows.RowConverter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.datastream.DataStream;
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
    private final KeyHash hash;

    public KeyRouter(PrimaryKey key, RowConverter<T> converter) {
        // The writer converts the whole element, so converting more here would double the work.
        this.converter = converter.onlyColumns(key.positions());
        hash = new KeyHash(key.rowType(), key.positions());
    }

    /** The result is not a keyed stream, or a batch job would sort it and lose the order. */
    public DataStream<T> route(DataStream<T> rows) {
        return new DataStream<>(
                rows.getExecutionEnvironment(), rows.keyBy(this, Types.INT).getTransformation());
    }

    /** A null element or key passes, since the writer refuses it with a better message. */
    @Override
    public Integer getKey(@Nullable T element) {
        try {
            return element == null ? 0 : hash.of(converter.toRowData(element));
        } catch (UnrecoverableException e) {
            throw new SuppressRestartsException(e);
        }
    }
}
