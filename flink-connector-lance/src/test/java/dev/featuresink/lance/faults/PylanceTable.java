package dev.featuresink.lance.faults;

import dev.featuresink.common.testing.OutsidePrograms;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A table that pylance appends to, compacts and cleans up. */
final class PylanceTable extends LanceTestTable {
    PylanceTable(Path directory) {
        super(directory);
    }

    @Override
    public void append(List<Long> ids) throws Exception {
        Python.run(
                """
                import json, sys, lance, pyarrow
                ids = json.loads(sys.argv[2])
                rows = pyarrow.table({"id": ids, "negated": [-i for i in ids]})
                lance.write_dataset(rows, sys.argv[1], mode="append")
                """,
                uri(),
                ids.toString());
    }

    /** Starts appending ids one at a time, compacting and cleaning up after each. */
    CompletableFuture<Void> churn(long from, long to) {
        OutsidePrograms.program("python");
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        Python.run(
                                """
                                import datetime, sys, lance, pyarrow
                                uri = sys.argv[1]
                                for id in range(int(sys.argv[2]), int(sys.argv[3])):
                                    lance.write_dataset(pyarrow.table({"id": [id], "negated": [-id]}), uri, mode="append")
                                    lance.dataset(uri).optimize.compact_files()
                                    lance.dataset(uri).cleanup_old_versions(datetime.timedelta(microseconds=1))
                                """,
                                uri(),
                                Long.toString(from),
                                Long.toString(to));
                    } catch (IOException | InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                });
    }

    @Override
    public void compactAndCleanUp() throws Exception {
        Python.run(
                """
                import datetime, sys, lance
                lance.dataset(sys.argv[1]).optimize.compact_files()
                removed = lance.dataset(sys.argv[1]).cleanup_old_versions(
                    older_than=datetime.timedelta(microseconds=1), error_if_tagged_old_versions=False)
                assert removed.old_versions > 0
                """,
                uri());
    }
}
