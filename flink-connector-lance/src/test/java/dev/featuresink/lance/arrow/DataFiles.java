package dev.featuresink.lance.arrow;

import java.util.ArrayList;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.memory.BufferAllocator;
import java.time.Duration;
import org.apache.arrow.vector.FieldVector;
import dev.featuresink.lance.log.FileLayout;
import java.util.HexFormat;
import java.io.IOException;
import java.util.stream.IntStream;
import org.lance.file.LanceFileReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.nio.file.Path;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.sink.RollingFileWriter;
import org.apache.arrow.memory.RootAllocator;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import dev.featuresink.common.storage.TableLocation;
import org.apache.arrow.vector.VectorSchemaRoot;
import dev.featuresink.lance.sink.WriteLimits;
import static org.assertj.core.api.Assertions.assertThat;

import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import java.util.UUID;

/** Writes rows with the sink's writer, and reads the files back with Lance's own reader. */
public final class DataFiles {
    public static final WriteLimits DEFAULTS = new WriteLimits(1 << 20, 1L << 30, 256 << 20);

    private DataFiles() {}

    public static RollingFileWriter writer(Path table, RowType type, FileLayout layout, WriteLimits limits) throws IOException {
        return new RollingFileWriter(
                TableLocation.of(table.toString(), Map.of()), type, layout, limits, () -> UUID.randomUUID().toString());
    }

    public static List<PendingFile> write(Path table, RowType type, FileLayout layout, WriteLimits limits, List<RowData> rows) throws IOException {
        try (RollingFileWriter writer = writer(table, type, layout, limits)) {
            for (RowData row : rows) {
                writer.write(row);
            }
            return writer.finishFiles();
        }
    }

    /** Rows as maps, arrays as lists, bytes as hex, and times as their stored numbers. */
    public static List<Map<String, Object>> read(Path table, List<PendingFile> files) throws Exception {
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
            return items(list.getDataVector(), list.getElementStartIndex(index), list.getElementEndIndex(index));
        } else if (vector instanceof LargeListVector list) {
            return items(list.getDataVector(), list.getElementStartIndex(index), list.getElementEndIndex(index));
        } else if (vector instanceof FixedSizeListVector list) {
            return items(list.getDataVector(), list.getElementStartIndex(index), list.getElementEndIndex(index));
        } else if (vector instanceof Float2Vector halves) {
            return halves.getValueAsFloat(index);
        }
        return switch (vector.getField().getType().getTypeID()) {
            case Utf8, LargeUtf8 -> vector.getObject(index).toString();
            case Binary, LargeBinary, FixedSizeBinary -> HexFormat.of().formatHex((byte[]) vector.getObject(index));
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
