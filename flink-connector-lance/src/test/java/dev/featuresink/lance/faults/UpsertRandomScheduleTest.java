package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.RandomScheduleSuite;
import dev.featuresink.common.faults.TestTable;
import java.nio.file.Path;

class UpsertRandomScheduleTest extends RandomScheduleSuite {
    @Override
    protected TestTable newTable(Path directory) {
        return new MaintainedTable(directory);
    }
}
