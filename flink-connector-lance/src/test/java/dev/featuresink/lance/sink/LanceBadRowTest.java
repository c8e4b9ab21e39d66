package dev.featuresink.lance.sink;

import dev.featuresink.common.faults.BadRowSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import java.nio.file.Path;

class LanceBadRowTest extends BadRowSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new LanceTestTable(directory);
    }
}
