package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.SharedTable;
import dev.featuresink.common.faults.SharedTableSuite;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;

class LanceSharedTableITCase extends SharedTableSuite {
    @Override
    protected SharedTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
