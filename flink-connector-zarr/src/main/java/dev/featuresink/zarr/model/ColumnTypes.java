package dev.featuresink.zarr.model;

import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.CfCalendar;
import dev.featuresink.zarr.format.CfTime;
import dev.featuresink.zarr.format.CfValues;
import dev.featuresink.zarr.format.ElementType;
import java.time.temporal.ChronoField;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Which SQL types an array can be read as. */
@Internal
public final class ColumnTypes {
    private static final LogicalType STRING = new VarCharType(VarCharType.MAX_LENGTH);
    private static final LogicalType BYTES = new VarBinaryType(VarBinaryType.MAX_LENGTH);
    private static final int UINT64_DIGITS = 20;

    private ColumnTypes() {}

    /** The type that holds its values as xarray shows them. */
    public static LogicalType natural(ArrayMetadata array) {
        CfValues values = CfValues.of(array);
        Optional<CfTime> time = CfTime.of(array);
        if (time.isEmpty()) {
            return ofValues(values, array.type());
        }
        CfCalendar calendar = time.get().calendar();
        if (Set.of(CfCalendar.JULIAN, CfCalendar.ALL_LEAP, CfCalendar.DAYS_360)
                .contains(calendar)) {
            // They have days that a TIMESTAMP doesn't.
            return STRING;
        }
        int nanos = time.get().unit().toNanosPart();
        long epochNanos = time.get().epoch().getLong(ChronoField.NANO_OF_SECOND);
        if (values.isPacked()
                || values.type().kind() == ElementType.Kind.FLOAT
                || nanos % 1000 != 0
                || epochNanos != 0) {
            return new TimestampType(9);
        }
        return new TimestampType(nanos % 1_000_000 == 0 ? 3 : 6);
    }

    private static LogicalType ofValues(CfValues values, ElementType stored) {
        ElementType type = values.type();
        if (values.isPacked()) {
            return new DoubleType();
        }
        if (values.isBoolean()) {
            return new BooleanType();
        }
        return switch (type.kind()) {
            case BOOL -> new BooleanType();
            case FLOAT -> type.size() == 8 ? new DoubleType() : new FloatType();
            case STRING, FIXED_STRING, FIXED_BYTES -> STRING;
            case BYTES -> values.charset().isPresent() ? STRING : BYTES;
            case INT, UINT, DATETIME, TIMEDELTA ->
                    switch (Math.max(signedSize(type), signedSize(stored))) {
                        case 1 -> new TinyIntType();
                        case 2 -> new SmallIntType();
                        case 4 -> new IntType();
                        case 8 -> new BigIntType();
                        default -> new DecimalType(UINT64_DIGITS, 0);
                    };
        };
    }

    private static int signedSize(ElementType type) {
        return type.kind() == ElementType.Kind.UINT ? 2 * type.size() : type.size();
    }

    /** Whether a declared type takes an array's times, as opposed to its numbers or text. */
    public static boolean readsTimes(ArrayMetadata array, LogicalType declared) {
        return !array.type().isText()
                && declared.isAnyOf(
                        LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE,
                        LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE,
                        LogicalTypeRoot.DATE,
                        LogicalTypeRoot.VARCHAR);
    }

    static boolean fits(ArrayMetadata array, LogicalType declared) {
        if (readsTimes(array, declared)) {
            return CfTime.of(array).isPresent();
        }
        CfValues values = CfValues.of(array);
        ElementType type = values.type();
        LogicalType plain = ofValues(values, array.type());
        boolean whole =
                plain.is(LogicalTypeFamily.EXACT_NUMERIC)
                        || (values.isBoolean() && type.kind() != ElementType.Kind.BOOL);
        return switch (declared.getTypeRoot()) {
            case BOOLEAN -> plain.is(LogicalTypeRoot.BOOLEAN);
            case TINYINT -> whole && signedSize(type) <= 1;
            case SMALLINT -> whole && signedSize(type) <= 2;
            case INTEGER -> whole && signedSize(type) <= 4;
            case BIGINT -> whole && signedSize(type) <= 8;
            case DECIMAL ->
                    whole
                            && LogicalTypeChecks.getScale(declared) == 0
                            && LogicalTypeChecks.getPrecision(declared) >= UINT64_DIGITS;
            case FLOAT ->
                    plain.is(LogicalTypeRoot.FLOAT)
                            || ((whole || values.isPacked()) && type.size() <= 2);
            case DOUBLE ->
                    plain.is(LogicalTypeFamily.APPROXIMATE_NUMERIC) || (whole && type.size() <= 4);
            case CHAR, VARCHAR -> plain.is(LogicalTypeRoot.VARCHAR);
            case VARBINARY -> type.isText();
            default -> false;
        };
    }
}
