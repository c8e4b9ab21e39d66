package dev.featuresink.lance.dataset;

import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.compare.Range;
import org.apache.arrow.vector.compare.RangeEqualsVisitor;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.file.LanceFileReader;

/** Compares a finished data file with the rows that were written into it. */
final class ReadBack {
    private static final Pattern DECODING_FAILED = Pattern.compile("Error decoding batch|panicked");

    private ReadBack() {}

    /** Whether Lance reads a column of the file as some rows of {@code written}. */
    @SuppressWarnings("try") // The SDK's reader declares that closing throws any exception.
    static boolean matches(
            TableLocation location,
            String uri,
            FieldVector written,
            int from,
            int count,
            BufferAllocator allocator)
            throws IOException {
        try (LanceFileReader file =
                        LanceFileReader.open(uri, location.resolveOptions(), allocator);
                ArrowReader batches = file.readAll(List.of(written.getName()), null, count)) {
            VectorSchemaRoot read = batches.getVectorSchemaRoot();
            return batches.loadNextBatch()
                    && read.getRowCount() == count
                    && new RangeEqualsVisitor(written, read.getVector(0), null)
                            .rangeEquals(new Range(from, 0, count));
        } catch (Exception e) {
            // The SDK throws IOException without declaring it.
            if (DECODING_FAILED.matcher(String.valueOf(e.getMessage())).find()) {
                return false;
            }
            throw location.failure("read back a data file of", e);
        }
    }
}
