package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.lance.format.MergeRules;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.lance.compaction.CompactionOptions;

/**
 * The same with a job that sums, whose savepoint has change files, source files and findings
 * pending.
 */
class MergeStoredJobITCase extends LanceStoredJobITCase {
    @Override
    LanceTestTable tableIn(Path directory) {
        return new MergedTestTable(directory, MergeRules.Engine.AGGREGATION);
    }

    /** It moves the rows that the pending merge has read, so the committer needs all its files. */
    @Override
    void beforeResuming() {
        long before = table.version();
        table.change(dataset -> dataset.compact(CompactionOptions.builder().build()));
        assertThat(table.version()).isGreaterThan(before);
    }

    @Test
    @Override
    void storedSavepointAndTableResumeWhole() throws Exception {
        resumesWhole("merge-job-v1");
    }
}
