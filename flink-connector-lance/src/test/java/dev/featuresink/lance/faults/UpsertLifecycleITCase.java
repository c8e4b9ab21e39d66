package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.LifecycleSuite;
import dev.featuresink.common.faults.TestTable;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class UpsertLifecycleITCase extends LifecycleSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new UpsertTestTable(directory);
    }
}
