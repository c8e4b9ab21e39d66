package dev.featuresink.lance.upsert;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Reads the keys of a version's live rows. */
final class KeyScan {
    private static final long BATCH_ROWS = 8192;

    private KeyScan() {}

    /** Takes a batch whose first columns are the key's, with the rows' addresses in the table. */
    interface Receiver {
        void accept(VectorSchemaRoot batch, UInt8Vector addresses) throws IOException;
    }

    static void forEachBatch(
            LanceTable table,
            Manifest version,
            List<Field> key,
            List<FragmentInfo> fragments,
            Receiver receiver)
            throws IOException {
        if (fragments.isEmpty()) {
            return;
        }
        ScanRequest request =
                new ScanRequest()
                        .fragments(fragments.stream().map(FragmentInfo::id).toList())
                        .columns(key.stream().map(Field::getName).toList())
                        .withRowAddresses()
                        .batchRows(BATCH_ROWS);
        try (OpenVersion open = table.open(version)) {
            checkColumns(table, key, open.schema());
            try (OpenVersion.Batches batches = open.scan(request)) {
                for (VectorSchemaRoot batch = batches.next();
                        batch != null;
                        batch = batches.next()) {
                    if (Thread.currentThread().isInterrupted()) {
                        throw new InterruptedIOException(
                                "Reading the keys of " + table + " was cancelled.");
                    }
                    receiver.accept(batch, (UInt8Vector) batch.getVector(key.size()));
                }
            }
        }
    }

    private static void checkColumns(LanceTable table, List<Field> key, Schema schema) {
        for (Field part : key) {
            Optional<ArrowType> stored =
                    schema.getFields().stream()
                            .filter(column -> column.getName().equals(part.getName()))
                            .map(Field::getType)
                            .findFirst();
            if (!stored.equals(Optional.of(part.getType()))) {
                throw new UnrecoverableException(
                        "Table %s changed under a running job: the key's column '%s' is now %s, not %s. Nothing was committed. Restore the table to its version before the change, and start the job again from its newest checkpoint."
                                .formatted(
                                        table,
                                        part.getName(),
                                        stored.map(Object::toString).orElse("gone"),
                                        part.getType()));
            }
        }
    }
}
