package dev.featuresink.common.rows;

import com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * The class of a stream's elements: {@link RowData}, {@code Row}, a POJO or a record.
 *
 * @param <T> the type of the stream's elements
 */
@Internal
public record InputType<T>(Class<T> elementClass) {
    public InputType {
        if (JavaTypes.isBuiltIn(elementClass) || elementClass.isEnum()) {
            throw new IllegalArgumentException(
                    "A sink takes RowData, Row, POJOs or records, but not %s. Wrap the value in a record."
                            .formatted(elementClass.getTypeName()));
        }
    }

    /** The schema that the class's fields give. */
    public RowType deriveSchema() {
        if (!JavaTypes.hasProperties(elementClass)) {
            throw new IllegalArgumentException(
                    "No schema follows from the class %s. Call setSchema."
                            .formatted(elementClass.getSimpleName()));
        }
        return ClassSchema.of(elementClass);
    }

    /** Refuses a class whose fields differ from the schema's columns. */
    public RowConverter<T> converterTo(RowType schema) {
        return RowData.class.isAssignableFrom(elementClass)
                ? new Untouched<>(schema)
                : new ObjectConverter<>(elementClass, schema);
    }

    private record Untouched<T>(RowType schema) implements RowConverter<T> {
        @Override
        public RowData toRowData(T value) {
            return (RowData) value;
        }

        @Override
        public JsonNode toJson(T value) {
            return RowJson.of(value, schema);
        }
    }
}
