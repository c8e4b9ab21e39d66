package dev.featuresink.lance.dataset;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Adds the descriptions of blob v2 columns to a scan's batches, by the ids of their rows. Lance 7
 * aborts the JVM if a scan has both a filter and such a column.
 */
@Internal
public final class FetchedDescriptions implements Closeable {
    private final OpenVersion table;
    private final List<String> columns;
    private final List<String> blobs;
    private @Nullable ArrowReader reader;

    /** {@code blobs} are those of the columns that the scan leaves out. */
    public FetchedDescriptions(OpenVersion table, List<String> columns, List<String> blobs) {
        this.table = table;
        this.columns = columns;
        this.blobs = blobs;
    }

    /** A batch that begins with all the columns, and is good until the next call. */
    public VectorSchemaRoot addTo(VectorSchemaRoot batch, long[] rowIds) throws IOException {
        if (blobs.isEmpty()) {
            return batch;
        }
        close();
        VectorSchemaRoot fetched =
                table.call(
                        "read the blobs of",
                        dataset -> {
                            ArrowReader taken =
                                    dataset.takeRows(
                                            LongStream.of(rowIds).boxed().toList(),
                                            blobs.stream().map(OpenVersion::quote).toList());
                            reader = taken;
                            if (!taken.loadNextBatch()
                                    || taken.getVectorSchemaRoot().getRowCount() != rowIds.length) {
                                throw new IOException(
                                        "Lance did not give all of %d rows"
                                                .formatted(rowIds.length));
                            }
                            return taken.getVectorSchemaRoot();
                        });
        List<FieldVector> vectors = new ArrayList<>();
        int scanned = 0;
        for (String column : columns) {
            vectors.add(
                    blobs.contains(column)
                            ? fetched.getVector(blobs.indexOf(column))
                            : batch.getVector(scanned++));
        }
        return new VectorSchemaRoot(vectors);
    }

    @Override
    public void close() throws IOException {
        ArrowReader open = reader;
        reader = null;
        if (open != null) {
            open.close();
        }
    }
}
