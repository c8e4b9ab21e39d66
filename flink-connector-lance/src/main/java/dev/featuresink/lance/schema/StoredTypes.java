package dev.featuresink.lance.schema;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.rows.Utf8;
import dev.featuresink.lance.format.BlobV2;
import dev.featuresink.lance.format.ExtensionType;
import dev.featuresink.lance.format.FileLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Which Flink types a table's columns are read as. */
@Internal
public final class StoredTypes {
    private static final Logger LOG = LoggerFactory.getLogger(StoredTypes.class);
    private static final List<LogicalTypeRoot> INTEGERS =
            List.of(
                    LogicalTypeRoot.TINYINT,
                    LogicalTypeRoot.SMALLINT,
                    LogicalTypeRoot.INTEGER,
                    LogicalTypeRoot.BIGINT);
    private static final int UNSIGNED_LONG_DIGITS = 20;

    private StoredTypes() {}

    /** Every column that has a Flink type. */
    public static RowType infer(Schema schema, Object table) {
        List<RowType.RowField> columns = new ArrayList<>();
        for (Field field : schema.getFields()) {
            Optional<LogicalType> type = typeOf(field);
            type.ifPresent(found -> columns.add(new RowType.RowField(field.getName(), found)));
            if (type.isEmpty()) {
                LOG.warn(
                        "Column <{}> of {} is left out, as Flink has no type for it.",
                        field,
                        table);
            }
        }
        return new RowType(false, columns);
    }

    public static boolean isBlob(Field field) {
        return FileLayout.isBlobOfAnyFormat(field);
    }

    /** Whether Flink, which counts these in milliseconds, would cut some of a column's values. */
    public static boolean hasFineTime(Field field) {
        return (field.getType() instanceof ArrowType.Time time && digits(time.getUnit()) > 3)
                || (field.getType() instanceof ArrowType.Duration duration
                        && digits(duration.getUnit()) > 3)
                || field.getChildren().stream().anyMatch(StoredTypes::hasFineTime);
    }

    /** The type that a column is read as, if Flink has one. */
    public static Optional<LogicalType> typeOf(Field field) {
        List<LogicalType> parts =
                field.getChildren().stream()
                        .filter(child -> !BlobV2.is(child))
                        .flatMap(child -> typeOf(child).stream())
                        .toList();
        LogicalType type =
                isBlob(field)
                        ? bytes()
                        : parts.size() < field.getChildren().size() ? null : typeOf(field, parts);
        return Optional.ofNullable(type).map(found -> found.copy(field.isNullable()));
    }

    private static @Nullable LogicalType typeOf(Field field, List<LogicalType> parts) {
        if (ExtensionType.JSON.isTypeOf(field)) {
            return VarCharType.STRING_TYPE;
        }
        if (ExtensionType.BFLOAT16.isTypeOf(field)) {
            return new FloatType();
        }
        ArrowType type = field.getType();
        return switch (type.getTypeID()) {
            case Bool -> new BooleanType();
            case Int -> integer((ArrowType.Int) type);
            case FloatingPoint ->
                    ((ArrowType.FloatingPoint) type).getPrecision() == FloatingPointPrecision.DOUBLE
                            ? new DoubleType()
                            : new FloatType();
            case Decimal -> decimal((ArrowType.Decimal) type);
            case Null -> field.getDictionary() == null ? VarCharType.STRING_TYPE : null;
            case Utf8, LargeUtf8 -> VarCharType.STRING_TYPE;
            case Binary, LargeBinary, FixedSizeBinary -> bytes();
            case Date -> new DateType();
            case Time -> new TimeType(Math.min(3, digits(((ArrowType.Time) type).getUnit())));
            case Timestamp -> timestamp((ArrowType.Timestamp) type);
            case Duration -> DataTypes.INTERVAL(DataTypes.SECOND(3)).getLogicalType();
            case List, LargeList, FixedSizeList -> new ArrayType(parts.get(0));
            case Map ->
                    new MapType(
                            parts.get(0).getChildren().get(0), parts.get(0).getChildren().get(1));
            case Struct ->
                    RowType.of(
                            parts.toArray(LogicalType[]::new),
                            field.getChildren().stream()
                                    .map(Field::getName)
                                    .toArray(String[]::new));
            default -> null;
        };
    }

    private static LogicalType bytes() {
        return new VarBinaryType(VarBinaryType.MAX_LENGTH);
    }

    private static LogicalType integer(ArrowType.Int type) {
        return switch (type.getBitWidth() * (type.getIsSigned() ? 1 : 2)) {
            case 8 -> new TinyIntType();
            case 16 -> new SmallIntType();
            case 32 -> new IntType();
            case 64 -> new BigIntType();
            default -> new DecimalType(UNSIGNED_LONG_DIGITS, 0);
        };
    }

    private static @Nullable LogicalType decimal(ArrowType.Decimal type) {
        return type.getPrecision() <= DecimalType.MAX_PRECISION
                        && type.getScale() >= 0
                        && type.getScale() <= type.getPrecision()
                ? new DecimalType(type.getPrecision(), type.getScale())
                : null;
    }

    private static LogicalType timestamp(ArrowType.Timestamp type) {
        return type.getTimezone() == null
                ? new TimestampType(digits(type.getUnit()))
                : new LocalZonedTimestampType(digits(type.getUnit()));
    }

    /** The digits after a second's decimal point. */
    public static int digits(TimeUnit unit) {
        return Long.toString(FlinkTypes.ticksPerSecond(unit)).length() - 1;
    }

    /**
     * Throws {@link UnrecoverableException} unless the table has the columns, in types that fit.
     */
    public static void check(RowType declared, Schema schema, Object table) {
        List<String> problems = problems(declared, schema);
        if (!problems.isEmpty()) {
            throw new UnrecoverableException(
                    "The declared columns don't fit the table %s:\n  %s"
                            .formatted(table, String.join("\n  ", problems)));
        }
    }

    /** What keeps the table's columns from being read as the declared ones. */
    public static List<String> problems(RowType declared, Schema schema) {
        List<String> problems = new ArrayList<>();
        compareFields("", declared, schema.getFields(), problems);
        return problems;
    }

    public static Optional<Field> find(List<Field> fields, String name) {
        return fields.stream().filter(field -> field.getName().equals(name)).findFirst();
    }

    private static void compareFields(
            String prefix, LogicalType row, List<Field> fields, List<String> problems) {
        List<String> names = LogicalTypeChecks.getFieldNames(row);
        for (int i = 0; i < names.size(); i++) {
            Optional<Field> field = find(fields, names.get(i));
            if (field.isPresent()) {
                compare(prefix + names.get(i), row.getChildren().get(i), field.get(), problems);
            } else {
                problems.add(
                        "There is no column '%s%s'. The table has %s."
                                .formatted(
                                        prefix,
                                        names.get(i),
                                        fields.stream()
                                                .map(known -> prefix + known.getName())
                                                .toList()));
            }
        }
    }

    static void compare(String path, LogicalType declared, Field field, List<String> problems) {
        List<Field> children = field.getChildren();
        ArrowType.ArrowTypeID kind =
                isBlob(field) ? ArrowType.ArrowTypeID.LargeBinary : field.getType().getTypeID();
        if (BlobV2.is(field) && !path.equals(field.getName())) {
            problems.add(
                    "Column '%s' is a blob inside another column, which Lance 7 can't fetch. Leave it out."
                            .formatted(path));
        } else if (kind == ArrowType.ArrowTypeID.Struct && declared.is(LogicalTypeRoot.ROW)) {
            compareFields(path + ".", declared, children, problems);
        } else if (kind == ArrowType.ArrowTypeID.Map
                && declared.isAnyOf(LogicalTypeRoot.MAP, LogicalTypeRoot.MULTISET)) {
            List<LogicalType> parts = FlinkTypes.keyAndValue(declared);
            compare(path + ".key", parts.get(0), children.get(0).getChildren().get(0), problems);
            compare(path + ".value", parts.get(1), children.get(0).getChildren().get(1), problems);
        } else if (kind.name().endsWith("List") && declared instanceof ArrayType array) {
            compare(path + "[]", array.getElementType(), children.get(0), problems);
        } else if (!(hasBytesToo(field) && declared.is(LogicalTypeFamily.BINARY_STRING))) {
            Optional<LogicalType> usual = typeOf(field);
            if (usual.filter(type -> holds(declared, type)).isEmpty()) {
                problems.add(
                        "Column '%s' is declared as %s, but is <%s>. %s"
                                .formatted(
                                        path,
                                        declared.asSummaryString(),
                                        field,
                                        usual.map(
                                                        type ->
                                                                "Declare it as "
                                                                        + type.asSummaryString()
                                                                        + ".")
                                                .orElse(
                                                        "Flink has no type for that: leave it"
                                                                + " out.")));
            }
        }
    }

    private static boolean hasBytesToo(Field field) {
        return ExtensionType.JSON.isTypeOf(field) || ExtensionType.BFLOAT16.isTypeOf(field);
    }

    /** A number may widen. A time may have any precision, and is cut to it as by a cast. */
    private static boolean holds(LogicalType declared, LogicalType usual) {
        if (usual instanceof DecimalType stored) {
            return declared instanceof DecimalType wanted
                    && wanted.getScale() >= stored.getScale()
                    && wanted.getPrecision() - wanted.getScale()
                            >= stored.getPrecision() - stored.getScale();
        }
        return switch (usual.getTypeRoot()) {
            case TINYINT, SMALLINT, INTEGER, BIGINT ->
                    INTEGERS.indexOf(declared.getTypeRoot())
                                    >= INTEGERS.indexOf(usual.getTypeRoot())
                            || (declared.is(LogicalTypeRoot.INTERVAL_YEAR_MONTH)
                                    && usual.is(LogicalTypeRoot.INTEGER));
            case FLOAT -> declared.is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
            case VARCHAR -> declared.is(LogicalTypeFamily.CHARACTER_STRING);
            case VARBINARY -> declared.is(LogicalTypeFamily.BINARY_STRING);
            default -> declared.is(usual.getTypeRoot());
        };
    }
}
