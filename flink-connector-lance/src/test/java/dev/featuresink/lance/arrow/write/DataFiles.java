package dev.featuresink.lance.arrow.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.rows.Utf8;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.sink.RollingFileWriter;
import dev.featuresink.lance.sink.WriteLimits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Date;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.lance.file.LanceFileReader;

/** Writes rows with the sink's writer, and reads the files back with Lance's own reader. */
public final class DataFiles {
    public static final WriteLimits DEFAULTS = new WriteLimits(1 << 20, 1L << 30, 256 << 20);

    private DataFiles() {}

    public static RollingFileWriter writer(
            Path table, RowType type, FileLayout layout, WriteLimits limits) throws IOException {
        return new RollingFileWriter(
                TableLoader.of(TableLocation.of(table.toString(), Map.of())),
                type,
                layout,
                limits,
                () -> UUID.randomUUID().toString());
    }

    public static List<PendingFile> write(
            Path table, RowType type, FileLayout layout, WriteLimits limits, List<RowData> rows)
            throws IOException {
        try (RollingFileWriter writer = writer(table, type, layout, limits)) {
            for (RowData row : rows) {
                writer.write(row);
            }
            return writer.finishFiles();
        }
    }

    /** Rows as maps, arrays as lists, bytes as hex, and times as their stored numbers. */
    public static List<Map<String, Object>> read(Path table, List<PendingFile> files)
            throws Exception {
        List<Map<String, Object>> rows = new ArrayList<>();
        for (PendingFile file : files) {
            Path path = table.resolve("data").resolve(file.name());
            assertThat(path).hasSize(file.bytes());
            try (BufferAllocator allocator = new RootAllocator();
                    LanceFileReader reader = LanceFileReader.open(path.toString(), allocator);
                    ArrowReader batches = reader.readAll(null, null, 8192)) {
                assertThat(reader.numRows()).isEqualTo(file.rows());
                while (batches.loadNextBatch()) {
                    VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                    for (int i = 0; i < batch.getRowCount(); i++) {
                        rows.add(fields(batch.getFieldVectors(), i));
                    }
                }
            }
        }
        return rows;
    }

    private static Map<String, Object> fields(List<FieldVector> vectors, int index) {
        Map<String, Object> row = new LinkedHashMap<>();
        vectors.forEach(vector -> row.put(vector.getName(), value(vector, index)));
        return row;
    }

    private static Object value(FieldVector vector, int index) {
        if (vector.isNull(index)) {
            return null;
        } else if (vector instanceof StructVector struct) {
            return fields(struct.getChildrenFromFields(), index);
        } else if (vector instanceof ListVector list) {
            return items(
                    list.getDataVector(),
                    list.getElementStartIndex(index),
                    list.getElementEndIndex(index));
        } else if (vector instanceof LargeListVector list) {
            return items(
                    list.getDataVector(),
                    list.getElementStartIndex(index),
                    list.getElementEndIndex(index));
        } else if (vector instanceof FixedSizeListVector list) {
            return items(
                    list.getDataVector(),
                    list.getElementStartIndex(index),
                    list.getElementEndIndex(index));
        } else if (vector instanceof Float2Vector halves) {
            return halves.getValueAsFloat(index);
        }
        return switch (vector.getField().getType().getTypeID()) {
            case Utf8, LargeUtf8 -> vector.getObject(index).toString();
            case Binary, LargeBinary, FixedSizeBinary ->
                    HexFormat.of().formatHex((byte[]) vector.getObject(index));
            case Date, Time, Timestamp, Duration ->
                    ((BaseFixedWidthVector) vector).getTypeWidth() == 4
                            ? vector.getDataBuffer().getInt(index * 4L)
                            : vector.getDataBuffer().getLong(index * 8L);
            default -> vector.getObject(index);
        };
    }

    private static List<Object> items(FieldVector items, long start, long end) {
        return IntStream.range((int) start, (int) end).mapToObj(i -> value(items, i)).toList();
    }
}
