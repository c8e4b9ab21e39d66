package dev.featuresink.lance.dataset;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.format.FileFormat;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The data files of one writer, of which at most one is open. It is used by one thread at a time.
 *
 * <p>A {@link PagePlan} cuts each batch into pages that Lance gets right. Rows whose pages don't
 * fit the open file start a further one. Rows for which no safe page is known get a file of their
 * own, which is read back.
 */
@Internal
public final class DataFileSequence implements Closeable {
    private final TableLocation location;
    private final FileFormat format;
    private final BufferAllocator allocator;
    private final DataDirectory directory;
    private final List<String> started = new ArrayList<>();
    private final List<PendingFile> finished = new ArrayList<>();
    private @Nullable OpenDataFile file;
    private @Nullable PagePlan plan;

    public DataFileSequence(LanceTable table, FileFormat format, BufferAllocator allocator) {
        this.location = table.location();
        this.format = format;
        this.allocator = allocator;
        directory = table.dataFiles();
    }

    /** Adds rows to the open file, or starts one whose name begins with {@code stem}. */
    public void write(String stem, VectorSchemaRoot rows) throws IOException {
        write(stem, rows, new MapDictionaryProvider());
    }

    /** The same, for rows with dictionary-encoded columns. */
    public void write(String stem, VectorSchemaRoot rows, DictionaryProvider dictionaries)
            throws IOException {
        List<ListShape> shapes =
                format == FileFormat.V2_0
                        ? List.of()
                        : ListShape.allIn(rows.getSchema().getFields());
        if (shapes.isEmpty()) {
            openFile(stem, rows, dictionaries, new BitSet()).write(rows, dictionaries);
            return;
        }
        List<ListVectors> lists =
                shapes.stream().map(shape -> new ListVectors(shape, rows)).toList();
        int count = rows.getRowCount();
        for (int from = 0, to; from < count; from = to) {
            PagePlan pages = plan;
            to = pages == null ? from : pages.fill(lists, from, count);
            if (pages == null || to == from || !pages.isSafe()) {
                finishFile();
                pages = PagePlan.startingWith(shapes, lists, from);
                to = pages.fill(lists, from, count);
            }
            if (to == from) {
                pages.add(lists, to++);
                pages.unwritableColumns().forEach(column -> refuse(rows.getVector(column)));
            }
            boolean doubtful = !pages.isSafe();
            OpenDataFile target = openFile(stem, rows, dictionaries, pages.fullZipColumns());
            try (BatchSlice slice = new BatchSlice(allocator)) {
                pages.endPages(slice, lists);
                target.write(slice.take(rows, from, to - from), dictionaries, slice.dictionaries());
            }
            plan = pages;
            if (doubtful) {
                finishFile();
                readBack(target, shapes, rows, from);
            }
        }
    }

    private void readBack(
            OpenDataFile written, List<ListShape> shapes, VectorSchemaRoot rows, int from)
            throws IOException {

        for (int column : shapes.stream().mapToInt(ListShape::column).distinct().toArray()) {
            FieldVector vector = rows.getVector(column);
            if (!ReadBack.matches(location, written.name(), vector, from, (int) written.rows())) {
                refuse(vector);
            }
        }
    }

    private void refuse(FieldVector column) {
        throw new UnrecoverableException(
                "Column '%s' of %s has a value that Lance 7 would not read back as it is. Within one row, it has null ROWs around an inner list, null inner lists, and few elements beside them. Nothing was committed. Write an empty inner list in place of a null one."
                        .formatted(column.getName(), location));
    }

    private OpenDataFile openFile(
            String stem,
            VectorSchemaRoot rows,
            DictionaryProvider dictionaries,
            BitSet fullZipColumns)
            throws IOException {
        if (file == null) {
            String name = stem + ".lance";
            if (started.contains(name)) {
                name = stem + "." + started.size() + ".lance";
            }
            started.add(name);
            file = new OpenDataFile(location, name, directory.begin(name), format, allocator);
            // Lance takes the file's schema from the first batch, even if that has no rows.
            try (VectorSchemaRoot none =
                    VectorSchemaRoot.create(
                            FileSchemas.of(rows.getSchema(), fullZipColumns), allocator)) {
                none.setRowCount(0);
                file.write(none, dictionaries);
            }
        }
        return file;
    }

    public void finishFile() throws IOException {
        if (file != null) {
            file.close();
            finished.add(new PendingFile(file.name(), file.rows(), directory.finish(file.name())));
            file = null;
            plan = null;
        }
    }

    /** Gives up the finished files, which are the caller's from here on. None may be open. */
    public List<PendingFile> handOver() {
        List<PendingFile> files = List.copyOf(finished);
        finished.clear();
        started.clear();
        return files;
    }

    public boolean hasUnfinishedFile() {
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
