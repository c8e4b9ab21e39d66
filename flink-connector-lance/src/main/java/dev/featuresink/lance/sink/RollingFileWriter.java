package dev.featuresink.lance.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.arrow.BatchBuilder;
import dev.featuresink.lance.log.DataDirectory;
import dev.featuresink.lance.log.FileLayout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Streams rows into Lance data files, and starts a new one when a limit is reached.
 *
 * <p>Rows wait in two places: the batch that is being built, and the pages that Lance is
 * collecting. Encoding copies them up to twice, so together they get under a third of the budget.
 * When a row finds no room, the file is closed, which empties both.
 */
@Internal
public final class RollingFileWriter implements FormatWriter {
    /** Lance encodes a column of over 8 MB as it is, where it copies a smaller one twice first. */
    public static final long MAX_BATCH_BYTES = 9 << 20;

    private final TableLocation location;
    private final FileLayout layout;
    private final WriteLimits limits;
    private final Supplier<String> fileStems;
    private final long batchBytes;
    private final long waitingBytes;
    private final BufferAllocator allocator;
    private final BatchBuilder batch;
    private final ObjectStore store;
    private final DataDirectory directory;
    private final List<String> started = new ArrayList<>();
    private final List<PendingFile> finished = new ArrayList<>();
    private @Nullable OpenDataFile file;
    private long heldByLance;
    private boolean usable = true;
    private boolean closed;

    public RollingFileWriter(
            TableLocation location,
            RowType rowType,
            FileLayout layout,
            WriteLimits limits,
            Supplier<String> fileStems)
            throws IOException {
        this.location = location;
        this.layout = layout;
        this.limits = limits;
        this.fileStems = fileStems;
        batchBytes = Math.min(MAX_BATCH_BYTES, limits.bufferBytes() / 28);
        waitingBytes = limits.bufferBytes() / 10 * 3;
        // The batch keeps to the budget itself. Arrow's rounding up to powers of two would not.
        allocator =
                new RootAllocator(
                        AllocationListener.NOOP, Long.MAX_VALUE, size -> (size + 7) & -8L);
        batch = new BatchBuilder(rowType, layout, location.toString(), allocator);
        store = location.openStore();
        directory = new DataDirectory(location, store);
    }

    @Override
    public String layout() {
        return layout.encode();
    }

    @Override
    public void write(RowData row) throws IOException {
        checkUsable();
        if (!batch.append(row, waitingBytes - heldByLance)) {
            finishFile();
            if (!batch.append(row, waitingBytes)) {
                writeAlone(row);
                return;
            }
        }
        long rows = batch.rows() + (file == null ? 0 : file.rows());
        long bytes = batch.bytes() + (file == null ? 0 : file.inputBytes());
        if (rows >= limits.maxRowsPerFile() || bytes >= limits.maxBytesPerFile()) {
            finishFile();
        } else if (batch.bytes() >= batchBytes) {
            flushBatch();
        }
    }

    /** Gives a huge row a file of its own, uncompressed, which spares Lance one copy of it. */
    private void writeAlone(RowData row) throws IOException {
        long maxBytes = Math.min(limits.bufferBytes() / 5 * 2, BatchBuilder.MAX_BYTES);
        if (!batch.append(row, maxBytes)) {
            throw new UnrecoverableException(
                    "A row for %s is larger than %d bytes, the most that fits when 'write.buffer-size' is %d bytes. Raise it to 2.5 times the largest row; no row can exceed 1 GB."
                            .formatted(location, maxBytes, limits.bufferBytes()));
        }
        batch.skipCompression();
        finishFile();
    }

    @Override
    public List<PendingFile> finishFiles() throws IOException {
        checkUsable();
        finishFile();
        List<PendingFile> files = List.copyOf(finished);
        finished.clear();
        started.clear();
        return files;
    }

    private void flushBatch() throws IOException {
        usable = false;
        if (batch.rows() > 0) {
            if (file == null) {
                String name = fileStems.get() + ".lance";
                started.add(name);
                file =
                        new OpenDataFile(
                                location, name, directory.begin(name), layout.format(), allocator);
            }
            file.write(batch);
        }
        batch.clear(batchBytes * 5 / 2);
        heldByLance = file == null ? 0 : file.cachedBytes() + batch.lentBytes();
        usable = true;
    }

    private void finishFile() throws IOException {
        flushBatch();
        if (file != null) {
            usable = false;
            file.close();
            finished.add(new PendingFile(file.name(), file.rows(), directory.finish(file.name())));
            file = null;
            heldByLance = 0;
            usable = true;
        }
    }

    /** After a failure nobody knows which rows the file holds, so it must never be handed over. */
    private void checkUsable() throws IOException {
        if (!usable) {
            throw new IOException("The writer for " + location + " has failed or is closed.");
        }
    }

    @Override
    public void close() throws IOException {
        if (closed) {
            return;
        }
        closed = true;
        usable = false;
        try {
            IOUtils.closeAll(
                    this::closeOpenFile,
                    batch,
                    this::closeAllocator,
                    () -> directory.delete(started),
                    store);
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IOException(e);
        }
    }

    private void closeOpenFile() throws IOException {
        if (file != null) {
            file.close();
        }
    }

    private void closeAllocator() {
        // A file that failed can't be closed, so Lance may keep some of its batches.
        if (file == null || allocator.getAllocatedMemory() == 0) {
            allocator.close();
        }
    }
}
