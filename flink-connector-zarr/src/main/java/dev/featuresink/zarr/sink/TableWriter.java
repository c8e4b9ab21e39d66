package dev.featuresink.zarr.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.staging.StoredArray;
import dev.featuresink.zarr.staging.TableFiles;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.table.data.RowData;

/** Fills one chunk of each array at a time. */
final class TableWriter extends StagingWriter {
    private final int capacity;
    private final long memory;
    private final List<Elements> slabs;
    private final ColumnWriter[] columns;
    private int rows;
    private long textBytes;

    TableWriter(Binding binding, ObjectStore store, Supplier<String> stems, long memory) {
        super(binding, store, stems);
        this.memory = memory;
        capacity = binding.arrays().stream().mapToInt(StoredArray::chunkLength).min().orElseThrow();
        slabs = binding.arrays().stream().map(array -> array.newRows(capacity)).toList();
        columns = binding.writers().toArray(ColumnWriter[]::new);
    }

    @Override
    void add(RowData row) throws IOException {
        long textOfRow = 0;
        for (ColumnWriter column : columns) {
            textOfRow += column.write(row, slabs, rows);
        }
        textBytes += textOfRow;
        rows++;
        if (textBytes > memory) {
            throw new UnrecoverableException(
                    "The strings of %d rows for %s take more than %d bytes, and a chunk has %d rows. Raise 'write.buffer-size', or write a store with a smaller 'chunk.%s'."
                            .formatted(
                                    rows,
                                    binding.location(),
                                    memory,
                                    capacity,
                                    binding.layout().dimension()));
        }
        if (rows == capacity) {
            flush();
        }
    }

    @Override
    boolean isEmpty() {
        return rows == 0;
    }

    @Override
    PendingFile stage(String stem) throws IOException {
        PendingFile file = TableFiles.write(staging, stem, binding.arrays(), slabs, rows);
        rows = 0;
        textBytes = 0;
        return file;
    }
}
