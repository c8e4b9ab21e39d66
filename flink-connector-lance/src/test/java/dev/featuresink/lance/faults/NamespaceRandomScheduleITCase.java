package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.RandomScheduleSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.UnreliableNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Random schedules of faults, on top of the namespace's own. */
@Tag("cluster")
class NamespaceRandomScheduleITCase extends RandomScheduleSuite {
    @RegisterExtension static final UnreliableNamespace NAMESPACE = new UnreliableNamespace();

    @Override
    protected TestTable newTable(Path directory) throws IOException {
        return new LanceTestTable(NAMESPACE.newTable(), Map.of());
    }
}
