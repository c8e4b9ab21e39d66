package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import java.nio.file.Path;

class UpsertProtocolTest extends ProtocolSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new UpsertTestTable(directory);
    }
}
