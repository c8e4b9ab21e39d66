package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.SharedTable;
import dev.featuresink.common.faults.SharedTableSuite;
import java.nio.file.Path;

class UpsertSharedTableITCase extends SharedTableSuite {
    @Override
    protected SharedTable newTable(Path directory) {
        return new MaintainedTable(directory);
    }
}
