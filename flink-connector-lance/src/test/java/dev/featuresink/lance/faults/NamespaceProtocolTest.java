package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ProtocolSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.UnreliableNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The protocol's suite, where a namespace's answer takes the place of the conditional put. */
class NamespaceProtocolTest extends ProtocolSuite {
    @RegisterExtension static final UnreliableNamespace NAMESPACE = new UnreliableNamespace();

    @Override
    protected TestTable newTable(Path directory) throws IOException {
        return new LanceTestTable(NAMESPACE.newTable(), Map.of());
    }
}
