package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.format.MergeRules;
import java.nio.file.Path;
import org.junit.jupiter.api.Nested;

class MergeProtocolTest {
    @Nested
    class Sequence extends ProtocolSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.DEDUPLICATE);
        }
    }

    @Nested
    class FirstRow extends ProtocolSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.FIRST_ROW);
        }
    }

    @Nested
    class PartialUpdate extends ProtocolSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.PARTIAL_UPDATE);
        }
    }

    @Nested
    class Aggregation extends ProtocolSuite {
        @Override
        protected TestTable newTable(Path directory) {
            return new MergedTestTable(directory, MergeRules.Engine.AGGREGATION);
        }
    }
}
