package dev.featuresink.common.rows;

import java.lang.reflect.Type;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;

/** Converts the values of a column that has no parts. */
final class ScalarConverter extends ValueConverter {
    private final Conversion<?>[] conversions;

    ScalarConverter(String path, LogicalType type) {
        super(path, type);
        conversions = Conversion.to(type).toArray(Conversion<?>[]::new);
        if (conversions.length == 0) {
            throw new IllegalArgumentException(
                    "%s is %s, which can't be written from Java objects. Give it another type."
                            .formatted(subject(), type.asSummaryString()));
        }
    }

    @Override
    Object convert(Object value) {
        for (Conversion<?> conversion : conversions) {
            if (conversion.from().isInstance(value)) {
                try {
                    return conversion.apply(value);
                } catch (ArithmeticException e) {
                    throw new IllegalArgumentException(
                            "%s is %s, which can't hold %s exactly. Round the value, or widen the column."
                                    .formatted(subject(), type.asSummaryString(), value),
                            e);
                }
            }
        }
        throw wrongClass(value.getClass());
    }

    @Override
    void check(Type declared) {
        if (Stream.of(conversions)
                .noneMatch(conversion -> JavaTypes.mayHold(declared, conversion.from()))) {
            throw wrongClass(declared);
        }
    }

    @Override
    String expected() {
        return Stream.of(conversions)
                .map(conversion -> conversion.from().getTypeName().replace("java.lang.", ""))
                .collect(Collectors.joining(" or "));
    }
}
