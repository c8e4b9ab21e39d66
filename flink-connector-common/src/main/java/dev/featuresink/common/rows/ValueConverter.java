package dev.featuresink.common.rows;

import java.lang.reflect.Type;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.jspecify.annotations.Nullable;

/**
 * Turns the Java values of one column, or of a part of one, into Flink's internal values. What does
 * not fit is an {@link IllegalArgumentException} that names the column.
 */
abstract class ValueConverter {
    /** The column's name with the way to this part, such as {@code route.stops[]}. */
    final String path;

    final LogicalType type;

    ValueConverter(String path, LogicalType type) {
        this.path = path;
        this.type = type;
    }

    static ValueConverter of(String path, LogicalType type) {
        return switch (type.getTypeRoot()) {
            case ARRAY ->
                    new ArrayConverter(
                            path, type, of(path + "[]", ((ArrayType) type).getElementType()));
            case MAP ->
                    new MapConverter(
                            path,
                            type,
                            ((MapType) type).getKeyType(),
                            ((MapType) type).getValueType());
            case MULTISET ->
                    new MapConverter(
                            path, type, ((MultisetType) type).getElementType(), new IntType(false));
            case ROW, STRUCTURED_TYPE -> new StructConverter(path, type);
            default -> new ScalarConverter(path, type);
        };
    }

    abstract Object convert(Object value);

    /** Refuses, before any row is seen, a declared Java type whose values could never fit. */
    abstract void check(Type declared);

    /** The Java classes that fit, in words. */
    abstract String expected();

    /** Nulls pass: the writer checks them, for every kind of input. */
    final @Nullable Object convertNullable(@Nullable Object value) {
        return value == null ? null : convert(value);
    }

    final String subject() {
        return path.isEmpty() ? "The schema" : "Column '" + path + "'";
    }

    final IllegalArgumentException wrongClass(Type found) {
        return new IllegalArgumentException(
                "%s is %s and takes %s, but is given %s. Convert the value, or change the schema."
                        .formatted(
                                subject(),
                                type.asSummaryString(),
                                expected(),
                                found.getTypeName()));
    }
}
