package dev.featuresink.zarr;

import dev.featuresink.zarr.sink.ZarrFormat;
import java.util.Map;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Gives tests in other packages the format behind a builder. */
public final class Formats {
    private Formats() {}

    /** Takes a schema such as "id BIGINT", and options as in SQL. */
    public static ZarrFormat of(String columns, Map<String, String> options) {
        return ZarrSink.builder().setSchema(schema(columns)).setOptions(options).format();
    }

    public static RowType schema(String columns) {
        return (RowType)
                LogicalTypeParser.parse("ROW<" + columns + ">", Formats.class.getClassLoader());
    }
}
