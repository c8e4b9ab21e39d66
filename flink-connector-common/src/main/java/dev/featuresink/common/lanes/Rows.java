package dev.featuresink.common.lanes;

import java.io.Closeable;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Rows that are read as they are asked for. */
@Internal
public interface Rows extends Closeable {
    Rows NONE = () -> null;

    /** The next row, which is valid until the next call, or null at the end. */
    @Nullable RowData next() throws IOException;

    @Override
    default void close() throws IOException {}
}
