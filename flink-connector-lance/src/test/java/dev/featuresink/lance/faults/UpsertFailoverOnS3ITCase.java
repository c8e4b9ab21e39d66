package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.FailoverSuite;
import dev.featuresink.common.faults.TestTable;
import dev.featuresink.lance.testing.UnreliableMinio;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Failovers of a whole job, while requests fail too. */
@Tag("cluster")
class UpsertFailoverOnS3ITCase extends FailoverSuite {
    @RegisterExtension static final UnreliableMinio MINIO = new UnreliableMinio();

    @Override
    protected TestTable newTable(Path directory) {
        return new UpsertTestTable(MINIO.newPath(), MINIO.storageOptions());
    }
}
