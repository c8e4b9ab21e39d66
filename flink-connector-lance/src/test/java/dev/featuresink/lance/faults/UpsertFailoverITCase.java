package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import java.nio.file.Path;

class UpsertFailoverITCase extends FailoverSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new UpsertTestTable(directory);
    }
}
