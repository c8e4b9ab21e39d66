package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.FileFormat;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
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

    /** By id, the sizes of all dictionaries that have come with rows. */
    private final Map<Long, Long> dictionaryEntries = new HashMap<>();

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

    /**
     * Whether a further batch may come with these dictionaries. Lance strings a page's dictionaries
     * together, and merges equal values only in part. If the result outgrows the indexes, it writes
     * wider ones, which readers take for narrow ones (lance-format/lance#8217).
     */
    boolean hasRoomFor(DictionaryProvider provider) {
        return provider.getDictionaryIds().stream()
                .map(provider::lookup)
                .allMatch(this::hasRoomFor);
    }

    private boolean hasRoomFor(Dictionary next) {
        return dictionaryEntries.getOrDefault(next.getEncoding().getId(), 0L)
                        + next.getVector().getValueCount()
                <= DictionaryColumns.capacityOf(next.getEncoding());
    }

    void write(VectorSchemaRoot batch, DictionaryProvider... providers) throws IOException {
        for (DictionaryProvider provider : providers) {
            for (long id : provider.getDictionaryIds()) {
                Dictionary dictionary = provider.lookup(id);
                dictionaries.put(dictionary);
                long entries =
                        batch.getRowCount() == 0 ? 0 : dictionary.getVector().getValueCount();
                dictionaryEntries.merge(id, entries, Long::sum);
            }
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

    /** Adds entries to the metadata of the file's schema. */
    void addMetadata(Map<String, String> entries) throws IOException {
        try {
            writer.addSchemaMetadata(entries);
        } catch (IOException | RuntimeException e) {
            throw location.failure("finish a data file in", e);
        }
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
