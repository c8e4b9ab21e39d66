package dev.featuresink.lance.upsert;

import dev.featuresink.common.storage.Parallel;
import dev.featuresink.lance.commit.recovery.ExpiredVersions;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.OperationKind;
import dev.featuresink.lance.format.TransactionInfo;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether what was known of the keys in one version still holds in a later version. Data
 * files never change, so it does unless deleted rows have come back, or the key's name now means
 * another column.
 */
final class Lineage {
    private static final Set<OperationKind> MAY_BRING_ROWS_BACK =
            Set.of(OperationKind.RESTORE, OperationKind.CLONE, OperationKind.UNKNOWN);

    private Lineage() {}

    /**
     * The data files that the versions after {@code from} have added. Nothing if the knowledge
     * doesn't hold, or if a version that could tell has expired.
     *
     * @param from null for the time before the table was made
     */
    static Optional<Set<String>> filesAdded(
            LanceTable table, @Nullable Manifest from, Manifest to, List<String> key)
            throws IOException {
        long first = from == null ? 1 : from.version() + 1;
        if (from != null && from.version() >= to.version()) {
            return from.time().equals(to.time()) ? Optional.of(Set.of()) : Optional.empty();
        }
        if (from != null && !fieldsOf(from, key).equals(fieldsOf(to, key))) {
            return Optional.empty();
        }
        Set<String> added = new HashSet<>();
        Parallel.Receiver<Long, Optional<Manifest>> follow =
                (number, version) -> {
                    Optional<TransactionInfo> made =
                            version.isEmpty()
                                    ? Optional.empty()
                                    : table.manifests().transactionOf(version.get());
                    made.ifPresent(transaction -> added.addAll(transaction.newFiles()));
                    return made.isPresent()
                            && !MAY_BRING_ROWS_BACK.contains(made.get().operation());
                };
        List<Long> between = LongStream.range(first, to.version()).boxed().toList();
        // A stalled committer can fill the number of an expired restore with a harmless manifest.
        boolean holds =
                follow.accept(to.version(), Optional.of(to))
                        && (between.isEmpty()
                                || (table.manifests().forEach(between, follow)
                                        && !ExpiredVersions.reach(table, first)));
        return holds ? Optional.of(added) : Optional.empty();
    }

    private static List<Manifest.FieldInfo> fieldsOf(Manifest version, List<String> key) {
        return version.columns().stream().filter(column -> key.contains(column.name())).toList();
    }
}
