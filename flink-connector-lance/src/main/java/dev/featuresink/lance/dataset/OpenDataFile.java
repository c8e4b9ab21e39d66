package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.FileFormat;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.lance.file.LanceFileWriter;

/** A data file that Lance is writing. Every call into its file writer is here. */
final class OpenDataFile {
    private final TableLocation location;
    private final String name;
    private final LanceFileWriter writer;

    /** The SDK takes the provider once, and looks into it for each batch. */
    private final MapDictionaryProvider dictionaries = new MapDictionaryProvider();

    private long rows;
    private boolean closable = true;

    OpenDataFile(
            TableLocation location,
            String name,
            String uri,
            FileFormat format,
            BufferAllocator allocator)
            throws IOException {
        this.location = location;
        this.name = name;
        Map<String, String> options = location.resolveOptions();
        try {
            writer =
                    LanceFileWriter.open(
                            uri, allocator, dictionaries, Optional.of(format.toString()), options);
        } catch (IOException | RuntimeException e) {
            throw location.failure("start a data file in", e);
        }
    }

    void write(VectorSchemaRoot batch, DictionaryProvider... providers) throws IOException {
        for (DictionaryProvider provider : providers) {
            provider.getDictionaryIds().forEach(id -> dictionaries.put(provider.lookup(id)));
        }
        try {
            writer.write(batch);
        } catch (IOException | RuntimeException e) {
            // Closing would resume the upload that failed, and Lance's panic would abort the JVM.
            closable = false;
            throw location.failure("write a data file in", e);
        }
        rows += batch.getRowCount();
    }

    /** Completes the file. Lance has no other way to free a writer, even one that is not wanted. */
    void close() throws IOException {
        if (closable) {
            closable = false;
            try {
                writer.close();
            } catch (Exception e) {
                throw location.failure("finish a data file in", e);
            }
        }
    }

    String name() {
        return name;
    }

    long rows() {
        return rows;
    }
}
