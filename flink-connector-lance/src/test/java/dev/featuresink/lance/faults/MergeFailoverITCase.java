package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.format.MergeRules;
import java.nio.file.Path;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

@Tag("cluster")
class MergeFailoverITCase {
    @Nested
    class Sequence extends FailoverSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.DEDUPLICATE);
        }
    }

    @Nested
    class FirstRow extends FailoverSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.FIRST_ROW);
        }
    }

    @Nested
    class PartialUpdate extends FailoverSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.PARTIAL_UPDATE);
        }
    }

    @Nested
    class Aggregation extends FailoverSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.AGGREGATION);
        }
    }
}
