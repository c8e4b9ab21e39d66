package dev.featuresink.lance.dataset;

import static java.util.Objects.requireNonNullElse;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.StorageVendor;
import dev.featuresink.lance.format.ManifestFiles.Naming;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.lance.namespace.errors.ErrorCode;
import org.lance.namespace.model.CreateTableVersionRequest;
import org.lance.namespace.model.DescribeTableResponse;
import org.lance.namespace.model.DescribeTableVersionRequest;
import org.lance.namespace.model.ListTableVersionsRequest;
import org.lance.namespace.model.TableVersion;

/**
 * A table's entry in a namespace. Requests name the table by its id, which another table can take
 * over after a drop or a rename. So the entry also holds where the table was when it was found.
 *
 * @param uri the location, as the namespace spells it
 */
@Internal
public record NamespaceTable(Namespace namespace, NamespaceId id, String uri)
        implements StorageVendor {

    @Override
    public Map<String, String> storageOptions() throws IOException {
        return requireNonNullElse(describeSame(true).getStorageOptions(), Map.of());
    }

    /** Throws {@link UnrecoverableException} if the id no longer leads to this table. */
    void checkStillHere() throws IOException {
        describeSame(false);
    }

    private DescribeTableResponse describeSame(boolean withCredentials) throws IOException {
        return namespace
                .describe(id, withCredentials)
                .filter(found -> uri.equals(found.getLocation()))
                .orElseThrow(
                        () ->
                                new UnrecoverableException(
                                        "The namespace %s no longer has the table '%s' at %s: it was dropped or renamed. Submit the job again, with the table's present name."
                                                .formatted(namespace, id, uri)));
    }

    /** The version that the namespace lists first. Nothing if it has none, or no such table. */
    OptionalLong latestVersion() throws IOException {
        ListTableVersionsRequest request =
                new ListTableVersionsRequest().id(id.names()).descending(true).limit(1);
        Optional<List<TableVersion>> versions =
                namespace
                        .client()
                        .askUnless(
                                "list the versions of '" + id + "'",
                                client -> client.listTableVersions(request).getVersions(),
                                ErrorCode.TABLE_NOT_FOUND);
        return versions.orElse(List.of()).stream().mapToLong(TableVersion::getVersion).max();
    }

    boolean hasVersion(long version) throws IOException {
        DescribeTableVersionRequest request =
                new DescribeTableVersionRequest().id(id.names()).version(version);
        return namespace
                .client()
                .askUnless(
                        "find version %d of '%s'".formatted(version, id),
                        client -> client.describeTableVersion(request),
                        ErrorCode.TABLE_VERSION_NOT_FOUND,
                        ErrorCode.TABLE_NOT_FOUND)
                .isPresent();
    }

    /**
     * Asks once for a version number. Returns false if it is taken.
     *
     * @param manifest the staged manifest's path in its bucket or file system
     */
    boolean createVersion(long version, Naming naming, String manifest, long bytes)
            throws IOException {
        CreateTableVersionRequest request =
                new CreateTableVersionRequest()
                        .id(id.names())
                        .version(version)
                        .manifestPath(manifest)
                        .manifestSize(bytes)
                        .namingScheme(naming == Naming.INVERTED ? "V2" : "V1");
        try {
            namespace
                    .client()
                    .sendOnce(
                            "commit version %d of '%s'".formatted(version, id),
                            client -> client.createTableVersion(request));
            return true;
        } catch (NamespaceClient.Refusal refusal) {
            if (refusal.is(ErrorCode.CONCURRENT_MODIFICATION)) {
                return false;
            }
            throw refusal;
        }
    }

    @Override
    public String toString() {
        return "the table '%s' of the namespace %s".formatted(id, namespace);
    }
}
