package dev.featuresink.lance.faults;

import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import java.util.List;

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
