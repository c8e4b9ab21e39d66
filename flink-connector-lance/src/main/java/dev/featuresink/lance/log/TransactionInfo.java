package dev.featuresink.lance.log;

import dev.featuresink.lance.log.Commit.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * What the connector needs to know of a transaction. Field numbers are those of {@code
 * transaction.proto}.
 *
 * @param restoredVersion the version that it rolled the table back to, if it did
 * @param newFiles the data files of the fragments that it appends, updates into or overwrites with
 */
@Internal
public record TransactionInfo(
        Map<String, String> properties,
        Operation operation,
        OptionalLong restoredVersion,
        Set<String> newFiles) {
    /** Marks an update that only moves rows. */
    static final Map<String, String> COMPACTS = Map.of("flink.compaction", "1");

    private static final int PROPERTIES = 4;
    private static final int APPEND = 100;
    private static final int OVERWRITE = 102;
    private static final int RESTORE = 106;
    private static final int UPDATE = 108;
    private static final Map<Integer, Operation> OPERATIONS =
            Map.ofEntries(
                    Map.entry(APPEND, Operation.APPEND),
                    Map.entry(101, Operation.DELETE),
                    Map.entry(OVERWRITE, Operation.OVERWRITE),
                    Map.entry(103, Operation.INDEX),
                    Map.entry(104, Operation.COMPACTION),
                    Map.entry(105, Operation.ALTER),
                    Map.entry(RESTORE, Operation.RESTORE),
                    Map.entry(107, Operation.METADATA),
                    Map.entry(109, Operation.ALTER),
                    Map.entry(110, Operation.METADATA),
                    Map.entry(111, Operation.UPDATE),
                    Map.entry(112, Operation.METADATA),
                    Map.entry(113, Operation.CLONE),
                    Map.entry(114, Operation.METADATA));

    static TransactionInfo of(ProtoMessage transaction) throws IOException {
        Map<String, String> properties = new HashMap<>();
        transaction
                .messages(PROPERTIES)
                .forEach(entry -> properties.put(entry.text(1), entry.text(2)));
        List<ProtoMessage> added = new ArrayList<>(transaction.message(APPEND).messages(1));
        added.addAll(transaction.message(OVERWRITE).messages(1));
        added.addAll(transaction.message(UPDATE).messages(3));
        Set<String> newFiles = new HashSet<>();
        for (ProtoMessage fragment : added) {
            fragment.messages(2).forEach(file -> newFiles.add(file.text(1)));
        }
        return new TransactionInfo(
                properties,
                properties.entrySet().containsAll(COMPACTS.entrySet())
                        ? Operation.COMPACTION
                        : operationOf(transaction),
                transaction.has(RESTORE)
                        ? OptionalLong.of(transaction.message(RESTORE).number(1))
                        : OptionalLong.empty(),
                newFiles);
    }

    private static Operation operationOf(ProtoMessage transaction) throws IOException {
        if (transaction.has(UPDATE)) {
            ProtoMessage update = transaction.message(UPDATE);
            // A sink's fence is the removal of a fragment whose id has more than 32 bits.
            boolean removes = update.numbers(1).stream().anyMatch(id -> id >>> 32 == 0);
            return removes || update.has(2) ? Operation.UPDATE : Operation.APPEND;
        }
        return OPERATIONS.keySet().stream()
                .filter(transaction::has)
                .findAny()
                .map(OPERATIONS::get)
                .orElse(Operation.UNKNOWN);
    }

    /** Whether the files of an earlier version can be missing from this one. */
    boolean mayDropFiles() {
        return !Set.of(Operation.APPEND, Operation.INDEX, Operation.METADATA).contains(operation);
    }

    /** The fragments that it added to its version. */
    public List<Manifest.FragmentInfo> newFragmentsIn(Manifest version) throws IOException {
        return newFiles.isEmpty()
                ? List.of()
                : version.fragments().stream()
                        .filter(fragment -> fragment.files().stream().anyMatch(newFiles::contains))
                        .toList();
    }
}
