package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.SharedTable;
import dev.featuresink.common.faults.SharedTableSuite;
import dev.featuresink.lance.testing.LanceTestTable;
import dev.featuresink.lance.testing.UnreliableNamespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Rivals, clean-ups and restores of a table whose version numbers a namespace owns. */
@Tag("cluster")
class NamespaceSharedTableITCase extends SharedTableSuite {
    @RegisterExtension static final UnreliableNamespace NAMESPACE = new UnreliableNamespace();

    @Override
    protected SharedTable newTable(Path directory) throws IOException {
        return new LanceTestTable(NAMESPACE.newTable(), Map.of());
    }
}
