package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.UnreliableNamespace;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Failovers of an upsert whose commits go through a namespace. */
@Tag("cluster")
class NamespaceFailoverITCase extends FailoverSuite {
    @RegisterExtension static final UnreliableNamespace NAMESPACE = new UnreliableNamespace();

    @Override
    protected TestTable newTable(Path directory) throws IOException {
        return new UpsertTestTable(NAMESPACE.newTable());
    }
}
