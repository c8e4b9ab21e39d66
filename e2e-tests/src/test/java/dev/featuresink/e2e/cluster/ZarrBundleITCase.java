package dev.featuresink.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.e2e.cluster.fixture.Destination;
import dev.featuresink.e2e.cluster.fixture.FlinkCluster;
import dev.featuresink.e2e.cluster.fixture.SqlClient;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Zarr bundle with nothing but Flink beside it in {@code lib/}. */
@Tag("cluster")
class ZarrBundleITCase {
    @Test
    void aStoreIsWrittenAndReadIntoAnother(@TempDir Path directory) throws Exception {
        Destination first = Destination.local(directory.resolve("first.zarr"));
        Destination second = Destination.local(directory.resolve("my données.zarr"));
        List<Path> lib = List.of(Path.of(System.getProperty("zarr.bundle")));
        try (FlinkCluster cluster =
                FlinkCluster.startIn(
                        directory.resolve("flink"), ClusterSuite.LATEST_FLINK, lib, Map.of())) {
            SqlClient sql = cluster.sql();
            sql.set("execution.checkpointing.interval", "200 ms");
            sql.set("restart-strategy.type", "none");
            ZarrConnector.TABLE.declare(sql, "original", first);
            ZarrConnector.TABLE.declare(sql, "duplicate", second);
            sql.submit(
                            Pipeline.insert(
                                    "original", "(VALUES (CAST(0 AS BIGINT)), (1), (2)) AS v (id)"))
                    .awaitFinished();
            sql.submit("INSERT INTO duplicate SELECT * FROM original").awaitFinished();
        }
        assertThat(ZarrConnector.TABLE.ids(second)).containsExactlyInAnyOrder(0, 1, 2);
    }
}
