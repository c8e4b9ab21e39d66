package dev.featuresink.lance.faults;

import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;
import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;

class LanceProtocolTest extends ProtocolSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
