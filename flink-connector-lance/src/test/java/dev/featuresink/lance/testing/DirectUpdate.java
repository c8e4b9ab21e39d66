package dev.featuresink.lance.testing;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.arrow.read.ArrowRows;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.UpdateRecord;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.source.RowScanner;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.update.Patch;
import dev.featuresink.lance.update.PatchWriter;
import dev.featuresink.lance.update.Statement;
import dev.featuresink.lance.update.UpdateCommitter;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.flink.table.data.RowData;

/**
 * One UPDATE or DELETE by the real writer and committer, called directly and without Flink. It
 * reads the latest version when it is made, and other writers can come between that and its commit.
 */
public record DirectUpdate(Statement statement, long readVersion, List<Patch> patches) {

    /**
     * @param read the columns that {@code values} is shown, such as "id BIGINT, n INT"
     * @param set the columns that it sets
     * @param values their new values for a row, or null for a row that doesn't match
     */
    public static DirectUpdate update(
            TableLocation table, String read, String set, Function<RowData, RowData> values)
            throws IOException {
        return write(
                Statement.update(TableLoader.of(table), AllTypes.rowType(set), 0), read, values);
    }

    public static DirectUpdate delete(TableLocation table, String read, Predicate<RowData> matches)
            throws IOException {
        return write(
                Statement.delete(TableLoader.of(table), 0),
                read,
                row -> matches.test(row) ? row : null);
    }

    /** One attempt's work before the commit. */
    public static DirectUpdate write(
            Statement statement, String read, Function<RowData, RowData> values)
            throws IOException {
        Scan scan =
                new Scan(
                        statement.loader(),
                        AllTypes.rowType(read),
                        VersionChoice.LATEST,
                        null,
                        Long.MAX_VALUE,
                        false,
                        null);
        try (OpenVersion version = statement.loader().open(VersionChoice.LATEST);
                PatchWriter writer =
                        PatchWriter.open(statement, version.table(), version.manifest());
                RowScanner scanner =
                        new RowScanner(
                                version,
                                version.schema(),
                                scan,
                                new ScanRequest().withRowAddresses(),
                                0)) {
            for (Optional<RowScanner.Batch> batch = scanner.next();
                    batch.isPresent();
                    batch = scanner.next()) {
                try (ArrowRows rows = batch.get().rows()) {
                    for (int i = 0; i < rows.size(); i++) {
                        RowData changed = values.apply(rows.copyOf(i));
                        if (changed != null) {
                            writer.add(batch.get().addresses()[i], changed);
                        }
                    }
                }
            }
            return new DirectUpdate(statement, version.version(), writer.finish());
        }
    }

    /** Calling it again is what Flink does after a failure of the committer. */
    public UpdateRecord commit() throws IOException, InterruptedException {
        return commitOn(statement.loader().location().openStore());
    }

    /** The same through a store with faults, which it closes. */
    public UpdateRecord commitOn(ObjectStore store) throws IOException, InterruptedException {
        try (LanceTable table = statement.loader().loadOn(store)) {
            return UpdateCommitter.commit(statement, table, patches);
        }
    }
}
