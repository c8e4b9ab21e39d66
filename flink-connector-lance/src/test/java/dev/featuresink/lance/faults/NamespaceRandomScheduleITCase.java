package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.RandomScheduleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.UnreliableNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Random schedules of faults, on top of the namespace's own. It needs {@code -Dschedules}. */
@EnabledIfSystemProperty(named = "schedules", matches = ".+")
class NamespaceRandomScheduleITCase extends RandomScheduleSuite {
    @RegisterExtension static final UnreliableNamespace NAMESPACE = new UnreliableNamespace();

    @Override
    protected TestTable newTable(Path directory) throws IOException {
        return new LanceTestTable(NAMESPACE.newTable(), Map.of());
    }
}
