package dev.featuresink.common.rows;

import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Collection;
import java.util.Optional;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.jspecify.annotations.Nullable;

/** Converts arrays and collections. An array that Flink can read as it is is not copied. */
final class ArrayConverter extends ValueConverter {
    private final ValueConverter element;
    private final Class<?> internalClass;

    ArrayConverter(String path, LogicalType type, ValueConverter element) {
        super(path, type);
        this.element = element;
        this.internalClass = LogicalTypeUtils.toInternalConversionClass(element.type);
    }

    @Override
    ArrayData convert(Object value) {
        ArrayData wrapped = wrapPrimitives(value);
        if (wrapped != null) {
            return wrapped;
        }
        if (value instanceof Collection<?> collection) {
            return convertEach(collection.toArray());
        }
        if (value instanceof Object[] objects) {
            return convertEach(objects);
        }
        if (!value.getClass().isArray()) {
            throw wrongClass(value.getClass());
        }
        Object[] boxed = new Object[Array.getLength(value)];
        Arrays.setAll(boxed, i -> Array.get(value, i));
        return convertEach(boxed);
    }

    private @Nullable ArrayData wrapPrimitives(Object value) {
        return switch (element.type.getTypeRoot()) {
            case FLOAT -> value instanceof float[] array ? new GenericArrayData(array) : null;
            case DOUBLE -> value instanceof double[] array ? new GenericArrayData(array) : null;
            case TINYINT -> value instanceof byte[] array ? new GenericArrayData(array) : null;
            case SMALLINT -> value instanceof short[] array ? new GenericArrayData(array) : null;
            case INTEGER -> value instanceof int[] array ? new GenericArrayData(array) : null;
            case BIGINT -> value instanceof long[] array ? new GenericArrayData(array) : null;
            case BOOLEAN -> value instanceof boolean[] array ? new GenericArrayData(array) : null;
            default -> null;
        };
    }

    private ArrayData convertEach(Object[] values) {
        // GenericArrayData.toFloatArray and its like cast to Float[], so Object[] won't do.
        Object[] converted = (Object[]) Array.newInstance(internalClass, values.length);
        for (int i = 0; i < values.length; i++) {
            converted[i] = element.convertNullable(values[i]);
        }
        return new GenericArrayData(converted);
    }

    @Override
    void check(Type declared) {
        Optional<Type> elements = JavaTypes.elementOf(declared);
        if (elements.isEmpty() && !JavaTypes.mayHold(declared, Collection.class)) {
            throw wrongClass(declared);
        }
        elements.ifPresent(element::check);
    }

    @Override
    String expected() {
        return "an array or a Collection";
    }
}
