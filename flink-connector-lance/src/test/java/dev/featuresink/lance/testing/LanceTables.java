package dev.featuresink.lance.testing;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.util.Text;
import org.lance.Dataset;
import org.lance.ReadOptions;
import org.lance.Version;
import org.lance.ipc.LanceScanner;

/** Reads tables with Lance's own scanner. */
public final class LanceTables {
    private LanceTables() {}

    /** The rows of the latest version, with Arrow's text as strings. */
    public static List<Map<String, Object>> rows(String uri) {
        return rows(uri, Map.of());
    }

    public static List<Map<String, Object>> rows(String uri, Map<String, String> storage) {
        return with(uri, storage, LanceTables::rows);
    }

    public static List<Map<String, Object>> rows(Dataset dataset) {
        List<Map<String, Object>> rows = new ArrayList<>();
        try (LanceScanner scanner = dataset.newScan();
                ArrowReader batches = scanner.scanBatches()) {
            while (batches.loadNextBatch()) {
                VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                for (int i = 0; i < batch.getRowCount(); i++) {
                    Map<String, Object> row = new LinkedHashMap<>();
                    for (FieldVector column : batch.getFieldVectors()) {
                        row.put(column.getName(), plain(column.getObject(i)));
                    }
                    rows.add(row);
                }
            }
        } catch (Exception e) {
            throw new IllegalStateException("Can't scan version " + dataset.version(), e);
        }
        return rows;
    }

    private static Object plain(Object value) {
        if (value instanceof List<?> list) {
            return list.stream().map(LanceTables::plain).toList();
        }
        if (value instanceof Map<?, ?> struct) {
            Map<Object, Object> fields = new LinkedHashMap<>();
            struct.forEach((name, field) -> fields.put(name, plain(field)));
            return fields;
        }
        return value instanceof Text ? value.toString() : value;
    }

    /** The numbers of the surviving versions, in order. */
    public static List<Long> versions(String uri) {
        return with(
                uri,
                Map.of(),
                dataset -> dataset.listVersions().stream().map(Version::getId).sorted().toList());
    }

    /** Applies a function to the latest version. */
    public static <T> T with(String uri, Map<String, String> storage, Function<Dataset, T> action) {
        ReadOptions options = new ReadOptions.Builder().setStorageOptions(storage).build();
        try (BufferAllocator allocator = new RootAllocator();
                Dataset dataset =
                        Dataset.open().allocator(allocator).uri(uri).readOptions(options).build()) {
            return action.apply(dataset);
        }
    }

    /** The watermark of each surviving version, oldest first, with null for none. */
    public static List<Long> watermarks(String path) throws IOException {
        List<Long> watermarks = new ArrayList<>();
        try (LanceTable table = TableLoader.of(TableLocation.of(path, Map.of())).load()) {
            for (long version : table.versions()) {
                OptionalLong watermark =
                        table.manifests().transaction(version).orElseThrow().watermark();
                watermarks.add(watermark.isPresent() ? watermark.getAsLong() : null);
            }
        }
        return watermarks;
    }
}
