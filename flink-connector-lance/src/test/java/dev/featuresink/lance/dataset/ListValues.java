package dev.featuresink.lance.dataset;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;

/** Nested values in the form in which the tests' readers give them. */
final class ListValues {
    private ListValues() {}

    /** A {@code ROW} whose only field is {@code x}. */
    static Map<String, Object> row(Object x) {
        return Collections.singletonMap("x", x);
    }

    /** Flink's form of a value in which rows are maps, and maps are lists of entries. */
    static Object internal(LogicalType type, Object value) {
        List<LogicalType> parts = type.getChildren();
        if (value instanceof List<?> entries && type instanceof MapType) {
            Map<Object, Object> map = new LinkedHashMap<>();
            for (Object entry : entries) {
                map.put(
                        internal(parts.get(0), ((Map<?, ?>) entry).get("key")),
                        internal(parts.get(1), ((Map<?, ?>) entry).get("value")));
            }
            return new GenericMapData(map);
        }
        if (value instanceof List<?> list) {
            return new GenericArrayData(
                    list.stream().map(element -> internal(parts.get(0), element)).toArray());
        }
        if (value instanceof Map<?, ?> fields) {
            GenericRowData row = new GenericRowData(parts.size());
            int at = 0;
            for (Object field : fields.values()) {
                row.setField(at, internal(parts.get(at++), field));
            }
            return row;
        }
        return value instanceof String text ? StringData.fromString(text) : value;
    }
}
