package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.TestTable;
import java.util.Map;
import org.junit.jupiter.api.Tag;

/** An upsert puts its manifest itself, so it too must meet the conditional writes of MinIO. */
@Tag("cluster")
class UpsertProtocolOnS3ITCase extends LanceProtocolOnS3ITCase {
    @Override
    TestTable tableAt(String uri, Map<String, String> storage) {
        return new UpsertTestTable(uri, storage);
    }
}
