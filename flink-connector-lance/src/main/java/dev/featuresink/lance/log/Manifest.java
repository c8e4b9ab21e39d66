package dev.featuresink.lance.log;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The file that describes one version of a table. Field numbers are those of {@code table.proto}.
 */
final class Manifest {
    private static final int FIELDS = 1;
    private static final int FRAGMENTS = 2;
    private static final int VERSION = 3;
    private static final int TIMESTAMP = 7;
    private static final int TRANSACTION_FILE = 12;
    private static final int TRANSACTION_SECTION = 21;

    /** The message's position, two version numbers and the magic. */
    private static final int FOOTER_BYTES = 16;

    private final ByteBuffer file;
    private final ProtoMessage message;

    /** A column or a part of one; a column's parent is -1. */
    record FieldId(int id, int parent, String name) {}

    /** Rows that were written together; {@code rows} includes the deleted ones. */
    record FragmentInfo(List<String> files, long bytes, long rows, long deletedRows) {}

    Manifest(byte[] content) throws IOException {
        file = ByteBuffer.wrap(content).order(ByteOrder.LITTLE_ENDIAN);
        int length = content.length;
        if (length < FOOTER_BYTES
                || !new String(content, length - 4, 4, StandardCharsets.US_ASCII).equals("LANC")) {
            throw new IOException("it does not end like a Lance manifest");
        }
        message = section(file.getLong(length - FOOTER_BYTES));
    }

    private ProtoMessage section(long position) throws IOException {
        long room = file.capacity() - position - Integer.BYTES;
        int length = position < 0 || room < 0 ? -1 : file.getInt((int) position);
        if (length < 0 || length > room) {
            throw new IOException("it points beyond its end");
        }
        ByteString bytes =
                UnsafeByteOperations.unsafeWrap(
                        file.array(), (int) position + Integer.BYTES, length);
        return ProtoMessage.parse(bytes);
    }

    long version() {
        return message.number(VERSION);
    }

    Instant time() throws IOException {
        ProtoMessage time = message.message(TIMESTAMP);
        return Instant.ofEpochSecond(time.number(1), time.number(2));
    }

    List<FieldId> fieldIds() throws IOException {
        return message.messages(FIELDS).stream()
                .map(
                        field ->
                                new FieldId(
                                        (int) field.number(3),
                                        (int) field.number(4),
                                        field.text(2)))
                .toList();
    }

    List<FragmentInfo> fragments() throws IOException {
        List<FragmentInfo> fragments = new ArrayList<>();
        for (ProtoMessage fragment : message.messages(FRAGMENTS)) {
            List<ProtoMessage> files = fragment.messages(2);
            fragments.add(
                    new FragmentInfo(
                            files.stream().map(dataFile -> dataFile.text(1)).toList(),
                            files.stream().mapToLong(dataFile -> dataFile.number(6)).sum(),
                            fragment.number(4),
                            fragment.message(3).number(4)));
        }
        return fragments;
    }

    boolean listsAnyOf(Collection<String> files) throws IOException {
        Set<String> wanted = new HashSet<>(files);
        return fragments().stream()
                .flatMap(fragment -> fragment.files().stream())
                .anyMatch(wanted::contains);
    }

    /** The transaction that made this version, which older writers keep in a file of its own. */
    Optional<TransactionInfo> transaction(ObjectStore store) throws IOException {
        if (message.has(TRANSACTION_SECTION)) {
            return Optional.of(TransactionInfo.of(section(message.number(TRANSACTION_SECTION))));
        }
        String name = message.text(TRANSACTION_FILE);
        Optional<byte[]> content =
                name.matches("[\\w-]+\\.txn")
                        ? store.read("_transactions/" + name)
                        : Optional.empty();
        return content.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        TransactionInfo.of(ProtoMessage.parse(ByteString.copyFrom(content.get()))));
    }
}
