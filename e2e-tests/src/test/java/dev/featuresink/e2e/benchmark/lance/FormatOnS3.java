package dev.featuresink.e2e.benchmark.lance;

import dev.featuresink.common.testing.MinioServer;
import dev.featuresink.common.testing.S3Proxy;
import dev.featuresink.e2e.benchmark.Workload;
import java.nio.file.Path;
import org.apache.flink.table.api.TableEnvironment;

/** The table {@code t} of each format, in a catalog whose warehouse is on S3. */
enum FormatOnS3 {
    LANCE("Lance", "PUT .*/_versions/.*manifest", ""),
    ICEBERG("Iceberg", "PUT .*metadata[.]json", "'write.upsert.enabled' = 'true'"),
    PAIMON("Paimon", "PUT .*/snapshot/snapshot-\\d+", "'bucket' = '2'");

    private final String label;
    private final String publishing;
    private final String keyedOptions;

    FormatOnS3(String label, String publishing, String keyedOptions) {
        this.label = label;
        this.publishing = publishing;
        this.keyedOptions = keyedOptions;
    }

    String label() {
        return label;
    }

    /** Whether a request is the one that makes a commit visible. */
    boolean publishes(S3Proxy.Request request) {
        return request.toString().matches(publishing);
    }

    /** Makes the catalog the current one, and creates the table if need be. */
    void open(
            TableEnvironment tables, String warehouse, String endpoint, Path local, boolean keyed) {
        tables.getConfig()
                .set("table.exec.sink.upsert-materialize", "NONE")
                .set("table.exec.sink.require-on-conflict", "false");
        tables.executeSql(
                "CREATE CATALOG lake WITH (%s)"
                        .formatted(catalogOptions(warehouse, endpoint, local)));
        tables.executeSql("CREATE DATABASE IF NOT EXISTS lake.db");
        tables.executeSql("USE lake.db");
        tables.executeSql(
                "CREATE TABLE IF NOT EXISTS t (%s%s) %s"
                        .formatted(
                                Workload.SCALARS.columns(),
                                keyed ? ", PRIMARY KEY (id) NOT ENFORCED" : "",
                                keyed && !keyedOptions.isEmpty()
                                        ? "WITH (" + keyedOptions + ")"
                                        : ""));
    }

    /**
     * Iceberg's catalog is a local database, so the step that decides its commit costs no round
     * trip.
     */
    private String catalogOptions(String warehouse, String endpoint, Path local) {
        String options =
                switch (this) {
                    case LANCE ->
                            """
                            'type' = 'lance', 'warehouse' = 's3://%s', 'storage.endpoint' = '%s', 'storage.region' = 'us-east-1',
                            'storage.access_key_id' = '%s', 'storage.secret_access_key' = '%s'\
                            """;
                    case ICEBERG ->
                            """
                            'type' = 'iceberg', 'catalog-impl' = 'org.apache.iceberg.jdbc.JdbcCatalog', 'uri' = 'jdbc:sqlite:%5$s',
                            'io-impl' = 'org.apache.iceberg.aws.s3.S3FileIO', 'warehouse' = 's3://%s', 's3.endpoint' = '%s',
                            'client.region' = 'us-east-1', 's3.path-style-access' = 'true', 's3.access-key-id' = '%s',
                            's3.secret-access-key' = '%s'\
                            """;
                    case PAIMON ->
                            """
                            'type' = 'paimon', 'warehouse' = 's3a://%s', 'hadoop.fs.s3a.endpoint' = '%s',
                            'hadoop.fs.s3a.endpoint.region' = 'us-east-1', 'hadoop.fs.s3a.path.style.access' = 'true',
                            'hadoop.fs.s3a.aws.credentials.provider' = 'org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider',
                            'hadoop.fs.s3a.access.key' = '%s', 'hadoop.fs.s3a.secret.key' = '%s'\
                            """;
                };
        return options.formatted(
                MinioServer.BUCKET + "/" + warehouse,
                endpoint,
                MinioServer.ACCESS_KEY,
                MinioServer.SECRET_KEY,
                local.resolve(warehouse + ".db"));
    }
}
