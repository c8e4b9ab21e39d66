package dev.featuresink.zarr.source;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.StringData;
import org.jspecify.annotations.Nullable;

/** A test of one coordinate's value. There is no NOT, so SQL's UNKNOWN can be treated as false. */
@Internal
public sealed interface Condition extends Serializable {
    /** A value is a Long, BigDecimal, Float, Double, Boolean, String or Instant. */
    boolean holdsFor(@Nullable Object value);

    /** The values at which its outcome can change. */
    Stream<Object> literals();

    /**
     * Compares with a literal. The flags say which outcomes pass: {@code <=} sets less and equal.
     */
    @Internal
    record Comparison(boolean less, boolean equal, boolean greater, Serializable literal)
            implements Condition {
        @Override
        public boolean holdsFor(@Nullable Object value) {
            if (value == null) {
                return false;
            }
            int order = compare(value, literal);
            return order < 0 ? less : order == 0 ? equal : greater;
        }

        @Override
        public Stream<Object> literals() {
            return Stream.of(literal);
        }
    }

    /** IS NULL, or IS NOT NULL. */
    @Internal
    record Nullness(boolean isNull) implements Condition {
        @Override
        public boolean holdsFor(@Nullable Object value) {
            return isNull == (value == null);
        }

        @Override
        public Stream<Object> literals() {
            return Stream.of();
        }
    }

    /** AND if {@code all} is set, and OR otherwise. */
    @Internal
    record Junction(boolean all, List<Condition> parts) implements Condition {
        @Override
        public boolean holdsFor(@Nullable Object value) {
            for (Condition part : parts) {
                if (part.holdsFor(value) != all) {
                    return !all;
                }
            }
            return all;
        }

        @Override
        public Stream<Object> literals() {
            return parts.stream().flatMap(Condition::literals);
        }
    }

    /** Orders two values as Flink's generated code does, with Java's promotion of numbers. */
    static int compare(Object left, Object right) {
        if (!(left instanceof Number a && right instanceof Number b)) {
            return left instanceof Instant time
                    ? time.compareTo((Instant) right)
                    : StringData.fromString(left.toString())
                            .compareTo(StringData.fromString(right.toString()));
        }
        boolean hasDouble = a instanceof Double || b instanceof Double;
        boolean hasFloat = a instanceof Float || b instanceof Float;
        if (a instanceof BigDecimal || b instanceof BigDecimal) {
            return hasDouble || hasFloat
                    ? Double.compare(a.doubleValue(), b.doubleValue())
                    : new BigDecimal(a.toString()).compareTo(new BigDecimal(b.toString()));
        }
        if (!hasDouble && !hasFloat) {
            return Long.compare(a.longValue(), b.longValue());
        }
        // Adding zero makes -0.0 equal to 0.0.
        return hasDouble
                ? Double.compare(a.doubleValue() + 0.0, b.doubleValue() + 0.0)
                : Float.compare(a.floatValue() + 0f, b.floatValue() + 0f);
    }
}
