package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.SharedTable;
import dev.featuresink.common.faults.SharedTableSuite;
import dev.featuresink.common.testing.OutsidePrograms;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;

/** The other program is pylance, whose older Lance keeps no hint of the latest version. */
class PylanceSharedTableITCase extends SharedTableSuite {
    @BeforeAll
    static void needsPylance() {
        OutsidePrograms.program("python");
    }

    @Override
    protected SharedTable newTable(Path directory) {
        return new PylanceTable(directory);
    }
}
