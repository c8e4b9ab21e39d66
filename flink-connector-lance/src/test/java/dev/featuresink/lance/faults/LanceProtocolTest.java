package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;

class LanceProtocolTest extends ProtocolSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
