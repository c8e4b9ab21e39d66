package dev.featuresink.common.rows;

import java.lang.reflect.Type;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;

/** Derives a schema from a POJO or a record. */
final class ClassSchema {
    private static final List<DataType> SCALARS =
            List.of(
                    DataTypes.BOOLEAN(),
                    DataTypes.TINYINT(),
                    DataTypes.SMALLINT(),
                    DataTypes.INT(),
                    DataTypes.BIGINT(),
                    DataTypes.FLOAT(),
                    DataTypes.DOUBLE(),
                    DataTypes.STRING(),
                    DataTypes.BYTES(),
                    DataTypes.DECIMAL(38, 18),
                    DataTypes.DATE(),
                    DataTypes.TIME(3),
                    DataTypes.TIMESTAMP(9),
                    DataTypes.TIMESTAMP_LTZ(9),
                    DataTypes.INTERVAL(DataTypes.DAY(6), DataTypes.SECOND(3)),
                    DataTypes.INTERVAL(DataTypes.YEAR(4), DataTypes.MONTH()));

    private final Set<Class<?>> enclosing = new HashSet<>();

    private ClassSchema() {}

    static RowType of(Class<?> javaClass) {
        return new ClassSchema().struct("", javaClass);
    }

    private RowType struct(String prefix, Class<?> javaClass) {
        if (!enclosing.add(javaClass)) {
            throw new IllegalArgumentException(
                    "%s contains itself, which no column can. Make the field that leads back to it transient."
                            .formatted(javaClass.getName()));
        }
        List<RowType.RowField> fields = new ArrayList<>();
        Property.allOf(javaClass)
                .forEach(
                        (name, property) ->
                                fields.add(
                                        new RowType.RowField(
                                                name, typeOf(prefix + name, property.type()))));
        if (fields.isEmpty()) {
            throw new IllegalArgumentException(
                    "%s has no fields to write. Static and transient ones don't count."
                            .formatted(javaClass.getName()));
        }
        enclosing.remove(javaClass);
        return new RowType(fields);
    }

    private LogicalType typeOf(String path, Type type) {
        Class<?> javaClass = JavaTypes.classOf(type);
        Optional<LogicalType> scalar = scalar(JavaTypes.boxedClassOf(type));
        if (scalar.isPresent()) {
            return scalar.get().copy(!javaClass.isPrimitive());
        }
        Optional<Type> element = JavaTypes.elementOf(type);
        if (element.isPresent()) {
            return new ArrayType(typeOf(path + "[]", element.get()));
        }
        if (Map.class.isAssignableFrom(javaClass)) {
            return new MapType(
                    typeOf(path + ".key", JavaTypes.argument(type, 0)),
                    typeOf(path + ".value", JavaTypes.argument(type, 1)));
        }
        if (!JavaTypes.hasProperties(javaClass)) {
            throw new IllegalArgumentException(
                    "No column type follows from %s, the type of the field '%s'. Change the field's type, make it transient, or call setSchema."
                            .formatted(type.getTypeName(), path));
        }
        return struct(path + ".", javaClass);
    }

    /** The narrowest type that takes the class. */
    private static Optional<LogicalType> scalar(Class<?> boxed) {
        if (boxed == BigInteger.class) {
            return Optional.of(new DecimalType(DecimalType.MAX_PRECISION, 0));
        }
        return SCALARS.stream()
                .map(DataType::getLogicalType)
                .filter(
                        type ->
                                Conversion.to(type).stream()
                                        .anyMatch(
                                                conversion ->
                                                        conversion.from().isAssignableFrom(boxed)))
                .findFirst();
    }
}
