package dev.featuresink.lance.sink;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.DataDirectory;
import dev.featuresink.lance.log.FileFormat;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/**
 * The data files of one writer, of which at most one is open. It is used by one thread at a time.
 */
final class DataFileSequence implements Closeable {
    private final TableLocation location;
    private final FileFormat format;
    private final BufferAllocator allocator;
    private final DataDirectory directory;
    private final List<String> started = new ArrayList<>();
    private final List<PendingFile> finished = new ArrayList<>();
    private @Nullable OpenDataFile file;

    DataFileSequence(
            TableLocation location,
            ObjectStore store,
            FileFormat format,
            BufferAllocator allocator) {
        this.location = location;
        this.format = format;
        this.allocator = allocator;
        directory = new DataDirectory(location, store);
    }

    /** Adds rows to the open file, or starts one under that name. */
    void write(String name, VectorSchemaRoot rows) throws IOException {
        if (file == null) {
            started.add(name);
            file = new OpenDataFile(location, name, directory.begin(name), format, allocator);
        }
        file.write(rows);
    }

    void finishFile() throws IOException {
        if (file != null) {
            file.close();
            finished.add(new PendingFile(file.name(), file.rows(), directory.finish(file.name())));
            file = null;
        }
    }

    /** Gives up the finished files, which are the caller's from here on. None may be open. */
    List<PendingFile> handOver() {
        List<PendingFile> files = List.copyOf(finished);
        finished.clear();
        started.clear();
        return files;
    }

    boolean hasUnfinishedFile() {
        return file != null;
    }

    /** Deletes the files that were not handed over. */
    @Override
    public void close() throws IOException {
        try {
            if (file != null) {
                file.close();
            }
        } finally {
            directory.delete(started);
        }
    }
}
