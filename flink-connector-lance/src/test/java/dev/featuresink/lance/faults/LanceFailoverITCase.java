package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;

class LanceFailoverITCase extends FailoverSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
