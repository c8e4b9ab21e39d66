package dev.featuresink.lance.commit.recovery;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.protocol.CommitId;
import dev.featuresink.common.protocol.Head;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.lance.format.ManifestFiles;
import dev.featuresink.lance.format.TransactionInfo;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * What a sink stores in the properties of each of its transactions, atomically with the rows.
 *
 * @param previous the sink's last commit as the committer found it
 * @param head the sink's head with this commit
 */
@Internal
public record CommitRecord(
        String sinkId, String jobId, long checkpointId, @Nullable CommitId previous, Head head) {
    private static final String PROPERTY = "flink.commit";
    private static final VersionedJson<CommitRecord> JSON =
            new VersionedJson<>("lance-commit", 1, CommitRecord.class);

    public Map<String, String> toProperties() {
        return Map.of(PROPERTY, JSON.encodeText(this));
    }

    /** The record of one sink, if that sink made the transaction. */
    public static Optional<CommitRecord> of(TransactionInfo transaction, String sinkId) {
        // Another sink's record may be of a version that this connector can't read.
        return Optional.ofNullable(transaction.properties().get(PROPERTY))
                .filter(json -> json.contains(sinkId))
                .map(CommitRecord::decode)
                .filter(commit -> commit.sinkId().equals(sinkId));
    }

    /** The record of whichever sink made the transaction. */
    public static Optional<CommitRecord> of(TransactionInfo transaction) {
        return Optional.ofNullable(transaction.properties().get(PROPERTY))
                .map(CommitRecord::decode);
    }

    /** The version that a sink's commit made, if the table's history still has it. */
    public static OptionalLong versionOf(ManifestFiles manifests, String sinkId, CommitId id)
            throws IOException {
        for (long version : manifests.list().descendingSet()) {
            if (manifests
                    .transaction(version)
                    .flatMap(transaction -> of(transaction, sinkId))
                    .filter(commit -> commit.id().equals(id))
                    .isPresent()) {
                return OptionalLong.of(version);
            }
        }
        return OptionalLong.empty();
    }

    private static CommitRecord decode(String json) {
        return JSON.decode(json, "The transaction property '" + PROPERTY + "'");
    }

    /**
     * The id of a fragment that doesn't exist, even where Lance cuts it to 32 bits. Each append and
     * upsert of this sink "removes" it. Lance sees a conflict between two such commits, which stops
     * a stalled committer of an earlier release: those let Lance move them past other commits.
     */
    public long fence() {
        return (1L << 62) | ((sinkId.hashCode() & 0x3FFFFFFFL) << 32) | 0xFFFFFFFEL;
    }

    public CommitId id() {
        return requireNonNull(head.last());
    }
}
