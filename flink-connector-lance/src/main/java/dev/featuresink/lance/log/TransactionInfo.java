package dev.featuresink.lance.log;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/**
 * What the sink needs to know of a transaction. Field numbers are those of {@code
 * transaction.proto}.
 *
 * @param restoredVersion the version that it rolled the table back to, if it did
 */
record TransactionInfo(
        Map<String, String> properties, OptionalLong restoredVersion, boolean mayDropRows) {
    private static final int PROPERTIES = 4;
    private static final int RESTORE = 106;
    private static final int DELETE = 101;
    private static final int OVERWRITE = 102;
    private static final int UPDATE = 108;

    static TransactionInfo of(ProtoMessage transaction) throws IOException {
        Map<String, String> properties = new HashMap<>();
        transaction
                .messages(PROPERTIES)
                .forEach(entry -> properties.put(entry.text(1), entry.text(2)));
        return new TransactionInfo(
                properties,
                transaction.has(RESTORE)
                        ? OptionalLong.of(transaction.message(RESTORE).number(1))
                        : OptionalLong.empty(),
                IntStream.of(DELETE, OVERWRITE, RESTORE, UPDATE).anyMatch(transaction::has));
    }
}
