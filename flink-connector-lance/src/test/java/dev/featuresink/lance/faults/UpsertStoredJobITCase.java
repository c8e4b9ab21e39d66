package dev.featuresink.lance.faults;

import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The same with an upserting job, whose savepoint has key files pending. */
class UpsertStoredJobITCase extends LanceStoredJobITCase {
    @Override
    LanceTestTable tableIn(Path directory) {
        return new UpsertTestTable(directory);
    }

    @Test
    @Override
    void storedSavepointAndTableResumeWhole() throws Exception {
        resumesWhole("upsert-job-v1");
    }
}
