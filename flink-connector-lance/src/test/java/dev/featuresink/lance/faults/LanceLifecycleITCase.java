package dev.featuresink.lance.faults;

import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.common.faults.LifecycleSuite;
import java.nio.file.Path;
import dev.featuresink.common.faults.TestTable;

class LanceLifecycleITCase extends LifecycleSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
