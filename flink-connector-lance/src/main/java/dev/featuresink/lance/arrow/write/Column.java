package dev.featuresink.lance.arrow.write;

import dev.featuresink.common.BadRowException;
import dev.featuresink.common.rows.Utf8;
import dev.featuresink.lance.format.ExtensionType;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.schema.DefaultFields;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/** A column at any depth: Flink's type, the table's field, and the names that errors use. */
record Column(String table, FileFormat format, String path, LogicalType type, Field field) {

    Column child(String suffix, LogicalType childType, Field childField) {
        return new Column(table, format, path + suffix, childType, childField);
    }

    BadRowException refuse(String problem) {
        return new BadRowException(
                (path.isEmpty() ? "The sink of " : "Column '" + path + "' of ")
                        + table
                        + " "
                        + problem);
    }

    /** Why a null can't be stored here, or null if it can. */
    @Nullable String nullProblem() {
        if (!type.isNullable() || !field.isNullable()) {
            return "is NOT NULL, but a row has null. Filter such rows out, or give them a value.";
        }
        if (format == FileFormat.V2_0
                && (field.getType() instanceof ArrowType.Struct || FileLayout.isBlob(field))) {
            return "can't hold a null in file format 2.0, which would read it back as a value, but"
                    + " a row has null. Give such rows a value, or write to a table of format"
                    + " 2.1.";
        }
        return null;
    }

    ColumnBuilder newBuilder(BatchMemory memory) {
        if (ExtensionType.JSON.isTypeOf(field)) {
            return new JsonBuilder(this, memory);
        }
        return switch (field.getType().getTypeID()) {
            case Bool -> new BooleanBuilder(this, memory);
            case Utf8, LargeUtf8, Binary, LargeBinary -> new BytesBuilder(this, memory);
            case List, LargeList -> new ListBuilder(this, memory);
            case FixedSizeList -> new VectorBuilder(this, memory);
            case Map -> new MapBuilder(this, memory);
            case Struct -> new StructBuilder(this, memory);
            case Timestamp -> new TimestampBuilder(this, memory);
            default ->
                    plainWidth() > 0
                            ? new NumberBuilder(this, memory, plainWidth())
                            : new EncodedBuilder(this, memory, ValueEncoding.of(this));
        };
    }

    /** The bytes of a number that is stored as Flink holds it, or else 0. */
    private int plainWidth() {
        ArrowType stored = field.getType();
        if (stored instanceof ArrowType.Int integer) {
            return integer.getIsSigned() ? integer.getBitWidth() / Byte.SIZE : 0;
        }
        if (stored instanceof ArrowType.Date date) {
            return date.getUnit() == DateUnit.DAY ? Integer.BYTES : 0;
        }
        if (stored instanceof ArrowType.FloatingPoint && !stored.equals(DefaultFields.HALF)) {
            return type.is(LogicalTypeRoot.FLOAT) ? Float.BYTES : Double.BYTES;
        }
        return 0;
    }
}
