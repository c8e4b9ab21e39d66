package dev.featuresink.lance.dataset;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;

/**
 * Spares a data file the cost of its table's {@code zstd} where that doesn't pay.
 *
 * <p>A column that is marked as {@link #TUNED} has {@code zstd} by default, and not by a user's
 * choice. Other writers, such as Lance's compaction, always use it. The connector looks at the
 * first rows of each file. Later rows of another kind only take more room.
 */
@Internal
public final class FileCompression {
    /** In a column's metadata, with the value {@link #VERSION}. */
    public static final String TUNED = "flink.tuned-compression";

    public static final String VERSION = "1";

    private static final String COMPRESSION = "lance-encoding:compression";
    private static final String BYTE_STREAM_SPLIT = "lance-encoding:bss";
    private static final int SAMPLE_ROWS = 65_536;

    private FileCompression() {}

    /** The schema for a file that begins with these rows. */
    static Schema schemaFor(VectorSchemaRoot rows) {
        List<Field> columns = new ArrayList<>(rows.getSchema().getFields());
        for (int i = 0; i < columns.size(); i++) {
            columns.set(i, tuned(columns.get(i), rows.getVector(i)));
        }
        return new Schema(columns, rows.getSchema().getCustomMetadata());
    }

    private static Field tuned(Field column, FieldVector values) {
        Map<String, String> metadata = new HashMap<>(column.getMetadata());
        if (!VERSION.equals(metadata.get(TUNED)) || !"zstd".equals(metadata.get(COMPRESSION))) {
            return column;
        }
        if (values instanceof IntVector numbers && !hasNegatives(numbers)) {
            // Lance packs their bits, which is about as small and several times as fast.
            metadata.remove(COMPRESSION);
        } else if (values instanceof TimeStampVector times && mostlyRepeat(times)) {
            // Lance would split the values into streams of bytes rather than count their runs.
            metadata.put(BYTE_STREAM_SPLIT, "off");
        } else if (values instanceof TimeStampVector) {
            metadata.put(COMPRESSION, "lz4");
        }
        return new Field(
                column.getName(),
                new FieldType(
                        column.isNullable(), column.getType(), column.getDictionary(), metadata),
                column.getChildren());
    }

    private static boolean hasNegatives(IntVector numbers) {
        return IntStream.range(0, sampled(numbers))
                .anyMatch(i -> !numbers.isNull(i) && numbers.get(i) < 0);
    }

    /** Whether the runs are well above two values long, below which Lance doesn't count them. */
    private static boolean mostlyRepeat(TimeStampVector times) {
        ArrowBuf data = times.getDataBuffer();
        long changes =
                LongStream.range(1, sampled(times))
                        .filter(
                                i ->
                                        data.getLong(i * Long.BYTES)
                                                != data.getLong((i - 1) * Long.BYTES))
                        .count();
        return (changes + 1) * 4 <= sampled(times);
    }

    private static int sampled(FieldVector values) {
        return Math.min(values.getValueCount(), SAMPLE_ROWS);
    }
}
