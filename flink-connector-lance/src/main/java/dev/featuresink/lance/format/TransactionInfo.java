package dev.featuresink.lance.format;

import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * What the connector needs to know of the transaction that made a version.
 *
 * @param restoredVersion the version that it rolled the table back to, if it did
 * @param newFiles the data files of the fragments that it appends, updates into or overwrites with
 */
@Internal
public record TransactionInfo(
        Map<String, String> properties,
        OperationKind operation,
        OptionalLong restoredVersion,
        Set<String> newFiles) {

    /** Marks an update that only moves rows. */
    public static final Map<String, String> COMPACTS = Map.of("flink.compaction", "1");

    static TransactionInfo of(LanceProtos.Transaction transaction) {
        Set<String> newFiles =
                Stream.of(
                                transaction.getAppend().getFragmentsList(),
                                transaction.getOverwrite().getFragmentsList(),
                                transaction.getUpdate().getNewFragmentsList())
                        .flatMap(List::stream)
                        .flatMap(fragment -> fragment.getFilesList().stream())
                        .map(LanceProtos.DataFile::getPath)
                        .collect(Collectors.toSet());
        Map<String, String> properties = transaction.getPropertiesMap();
        return new TransactionInfo(
                properties,
                properties.entrySet().containsAll(COMPACTS.entrySet())
                        ? OperationKind.COMPACTION
                        : kindOf(transaction),
                transaction.hasRestore()
                        ? OptionalLong.of(transaction.getRestore().getVersion())
                        : OptionalLong.empty(),
                newFiles);
    }

    private static OperationKind kindOf(LanceProtos.Transaction transaction) {
        return switch (transaction.getOperationCase()) {
            case APPEND -> OperationKind.APPEND;
            case UPDATE ->
                    changesOldRows(transaction.getUpdate())
                            ? OperationKind.UPDATE
                            : OperationKind.APPEND;
            case DATA_REPLACEMENT -> OperationKind.UPDATE;
            case DELETE -> OperationKind.DELETE;
            case OVERWRITE -> OperationKind.OVERWRITE;
            case RESTORE -> OperationKind.RESTORE;
            case REWRITE -> OperationKind.COMPACTION;
            case CREATE_INDEX -> OperationKind.INDEX;
            case MERGE, PROJECT -> OperationKind.ALTER;
            case RESERVE_FRAGMENTS, UPDATE_CONFIG, UPDATE_MEM_WAL_STATE, UPDATE_BASES ->
                    OperationKind.METADATA;
            case CLONE -> OperationKind.CLONE;
            case OPERATION_NOT_SET -> OperationKind.UNKNOWN;
        };
    }

    private static boolean changesOldRows(LanceProtos.Transaction.Update update) {
        // A sink's fence is the removal of a fragment whose id has more than 32 bits.
        return update.getUpdatedFragmentsCount() > 0
                || update.getRemovedFragmentIdsList().stream().anyMatch(id -> id >>> 32 == 0);
    }

    /** Its writer's watermark in milliseconds since 1970, if a sink that had one made it. */
    public OptionalLong watermark() {
        return CommitWatermark.of(this).stream().mapToLong(CommitWatermark::watermark).findFirst();
    }

    /** Whether the files of an earlier version can be missing from this one. */
    public boolean mayDropFiles() {
        return !Set.of(OperationKind.APPEND, OperationKind.INDEX, OperationKind.METADATA)
                .contains(operation);
    }

    /** The fragments that it added to its version. */
    public List<Manifest.FragmentInfo> newFragmentsIn(Manifest version) {
        return newFiles.isEmpty()
                ? List.of()
                : version.fragments().stream()
                        .filter(fragment -> fragment.files().stream().anyMatch(newFiles::contains))
                        .toList();
    }
}
