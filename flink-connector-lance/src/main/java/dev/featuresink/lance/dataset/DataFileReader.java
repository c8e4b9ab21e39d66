package dev.featuresink.lance.dataset;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.file.LanceFileReader;

/** Reads one data file by itself, whether or not a version has it. */
@Internal
public final class DataFileReader {
    private DataFileReader() {}

    /** Takes a file's batches, each of which is good until the next. */
    @Internal
    public interface BatchConsumer {
        void accept(VectorSchemaRoot batch) throws IOException;
    }

    /** Reads some columns, or all of them if {@code columns} is null. */
    public static void read(
            TableLocation location,
            String key,
            @Nullable List<String> columns,
            int batchRows,
            BatchConsumer consumer)
            throws IOException {
        with(
                location,
                location.uriForLance() + "/" + key,
                file -> {
                    try (ArrowReader batches = file.readAll(columns, null, batchRows)) {
                        while (batches.loadNextBatch()) {
                            consumer.accept(batches.getVectorSchemaRoot());
                        }
                    }
                    return file;
                });
    }

    static Schema schemaOf(TableLocation location, Manifest.FileInfo file) throws IOException {
        return with(
                location,
                file.elsewhere() ? file.key() : location.uriForLance() + "/" + file.key(),
                LanceFileReader::schema);
    }

    private interface Use<T> {
        T of(LanceFileReader file) throws IOException;
    }

    @SuppressWarnings("try") // The SDK's reader declares that closing throws any exception.
    private static <T> T with(TableLocation location, String uri, Use<T> use) throws IOException {
        Map<String, String> options = location.resolveOptions();
        try (BufferAllocator allocator = new RootAllocator();
                LanceFileReader file = LanceFileReader.open(uri, options, allocator)) {
            return use.of(file);
        } catch (UnrecoverableException e) {
            throw e;
        } catch (Exception e) {
            // The SDK throws IOException without declaring it.
            throw location.failure("read " + uri.substring(uri.lastIndexOf('/') + 1) + " of", e);
        }
    }
}
