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
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The file that describes one version of a table. Field numbers are those of {@code table.proto}.
 */
@Internal
public final class Manifest {
    private static final int FIELDS = 1;
    private static final int FRAGMENTS = 2;
    private static final int VERSION = 3;
    private static final int INDEX_SECTION = 6;
    private static final int TIMESTAMP = 7;
    private static final int DATA_FORMAT = 15;
    private static final int BASE_PATHS = 18;
    private static final int READER_FLAGS = 9;
    private static final int MAX_FRAGMENT_ID = 11;
    private static final int TRANSACTION_FILE = 12;
    private static final int NEXT_ROW_ID = 14;
    private static final int TRANSACTION_SECTION = 21;

    /** Stands in a data file's list of fields for one whose values are now in another file. */
    private static final long REPLACED_FIELD = -2;

    /** The message's position, two version numbers and the magic. */
    private static final int FOOTER_BYTES = 16;

    private final ByteBuffer file;
    private final ProtoMessage message;

    /** A column or a part of one; a column's parent is -1. */
    @Internal
    public record FieldId(int id, int parent, String name) {}

    /**
     * A file that a fragment refers to.
     *
     * @param key its path inside the table, or its whole URI if it is {@code elsewhere}, as in a
     *     clone
     * @param bytes 0 if the manifest doesn't say
     */
    @Internal
    public record FileInfo(String key, boolean elsewhere, long bytes) {}

    /** Rows that were written together; {@code rows} includes the deleted ones. */
    @Internal
    public record FragmentInfo(
            int id,
            List<FileInfo> data,
            @Nullable FileInfo deletions,
            long rows,
            long deletedRows) {

        /** The names of its data files. */
        public List<String> files() {
            return data.stream()
                    .map(file -> file.key().substring(file.key().lastIndexOf('/') + 1))
                    .toList();
        }

        public long bytes() {
            return data.stream().mapToLong(FileInfo::bytes).sum();
        }

        public long liveRows() {
            return rows - deletedRows;
        }

        /** The data files and the deletion file. */
        public Stream<FileInfo> allFiles() {
            return Stream.concat(data.stream(), Stream.ofNullable(deletions));
        }
    }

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

    public long version() {
        return message.number(VERSION);
    }

    public Instant time() throws IOException {
        ProtoMessage time = message.message(TIMESTAMP);
        return Instant.ofEpochSecond(time.number(1), time.number(2));
    }

    public List<FieldId> fieldIds() throws IOException {
        return message.messages(FIELDS).stream()
                .map(
                        field ->
                                new FieldId(
                                        (int) field.number(3),
                                        (int) field.number(4),
                                        field.text(2)))
                .toList();
    }

    /** The columns, with the types that Lance gives them. */
    List<TableSnapshot.Column> columns() throws IOException {
        return childrenOf(-1, message.messages(FIELDS));
    }

    private static List<TableSnapshot.Column> childrenOf(int parent, List<ProtoMessage> fields) {
        return fields.stream()
                .filter(field -> (int) field.number(4) == parent)
                .map(
                        field ->
                                new TableSnapshot.Column(
                                        field.text(2),
                                        field.text(5),
                                        field.number(6) != 0,
                                        childrenOf((int) field.number(3), fields)))
                .toList();
    }

    public boolean hasStableRowIds() {
        return (message.number(READER_FLAGS) & 2) != 0;
    }

    /** With stable row ids, the id of the next new row. */
    public long nextRowId() {
        return message.number(NEXT_ROW_ID);
    }

    /** An id that no fragment has had. It is never 0, which tells Lance to choose one. */
    int nextFragmentId() throws IOException {
        return 1
                + fragments().stream()
                        .mapToInt(FragmentInfo::id)
                        .reduce((int) message.number(MAX_FRAGMENT_ID), Math::max);
    }

    byte[] content() {
        return file.array();
    }

    /** The key of the file that has a copy of its transaction. */
    public Optional<String> transactionFile() {
        return Optional.of(message.text(TRANSACTION_FILE))
                .filter(name -> name.matches("[\\w-]+\\.txn"))
                .map(Directory.TRANSACTIONS::key);
    }

    public String fileFormat() throws IOException {
        return message.message(DATA_FORMAT).text(2);
    }

    /** The formats that its data files say they have. */
    Set<String> dataFileFormats() throws IOException {
        Set<String> formats = new TreeSet<>();
        for (ProtoMessage fragment : message.messages(FRAGMENTS)) {
            for (ProtoMessage dataFile : fragment.messages(2)) {
                String format = dataFile.number(4) + "." + dataFile.number(5);
                // Early writers numbered the first two formats in other ways.
                formats.add(
                        switch (format) {
                            case "0.0", "0.2" -> "0.1";
                            case "0.3" -> "2.0";
                            default -> format;
                        });
            }
        }
        return formats;
    }

    /**
     * The fragments in which one of these fields may have been rewritten in place: some field was,
     * and one of these is in a later data file.
     */
    public RoaringBitmap fragmentsRewrittenIn(List<Integer> fields) throws IOException {
        RoaringBitmap rewritten = new RoaringBitmap();
        for (ProtoMessage fragment : message.messages(FRAGMENTS)) {
            boolean replaced = false;
            for (ProtoMessage dataFile : fragment.messages(2)) {
                List<Long> held = dataFile.numbers(2);
                if (replaced && held.stream().anyMatch(id -> fields.contains(id.intValue()))) {
                    rewritten.add((int) fragment.number(1));
                }
                replaced |= held.contains(REPLACED_FIELD);
            }
        }
        return rewritten;
    }

    public List<FragmentInfo> fragments() throws IOException {
        List<ProtoMessage> bases = message.messages(BASE_PATHS);
        List<FragmentInfo> fragments = new ArrayList<>();
        for (ProtoMessage fragment : message.messages(FRAGMENTS)) {
            List<FileInfo> data = new ArrayList<>();
            for (ProtoMessage dataFile : fragment.messages(2)) {
                data.add(
                        locate(
                                dataFile,
                                Directory.DATA,
                                dataFile.text(1),
                                dataFile.number(6),
                                bases));
            }
            int id = (int) fragment.number(1);
            ProtoMessage deleted = fragment.message(3);
            FileInfo deletions =
                    fragment.has(3)
                            ? locate(
                                    deleted,
                                    Directory.DELETIONS,
                                    deletionFileName(
                                            id,
                                            deleted.number(2),
                                            deleted.number(3),
                                            deleted.number(1) == 1),
                                    0,
                                    bases)
                            : null;
            fragments.add(
                    new FragmentInfo(id, data, deletions, fragment.number(4), deleted.number(4)));
        }
        return fragments;
    }

    static String deletionFileName(int fragment, long readVersion, long id, boolean bitmap) {
        return fragment
                + "-"
                + readVersion
                + "-"
                + Long.toUnsignedString(id)
                + (bitmap ? ".bin" : ".arrow");
    }

    private static FileInfo locate(
            ProtoMessage stored,
            Directory directory,
            String name,
            long bytes,
            List<ProtoMessage> bases)
            throws IOException {
        if (!stored.has(7)) {
            return new FileInfo(directory.key(name), false, bytes);
        }
        ProtoMessage base =
                bases.stream()
                        .filter(known -> known.number(1) == stored.number(7))
                        .findFirst()
                        .orElseThrow(
                                () ->
                                        new IOException(
                                                "The manifest lacks the base path of " + name));
        return new FileInfo(
                base.text(4) + "/" + (base.number(3) == 0 ? name : directory.key(name)),
                true,
                bytes);
    }

    private List<ProtoMessage> indexMessages() throws IOException {
        return message.has(INDEX_SECTION)
                ? section(message.number(INDEX_SECTION)).messages(1)
                : List.of();
    }

    /** The directories of the table's own indexes. */
    public List<String> indexDirectories() throws IOException {
        List<String> directories = new ArrayList<>();
        for (ProtoMessage segment : indexMessages()) {
            ByteBuffer uuid = segment.message(1).bytes(1).asReadOnlyByteBuffer();
            if (!segment.has(9)) {
                directories.add(
                        Directory.INDEXES.key(new UUID(uuid.getLong(), uuid.getLong()).toString()));
            }
        }
        return directories;
    }

    public List<IndexSegment> indexSegments() throws IOException {
        List<IndexSegment> segments = new ArrayList<>();
        for (ProtoMessage segment : indexMessages()) {
            RoaringBitmap fragments = new RoaringBitmap();
            if (!segment.bytes(5).isEmpty()) {
                fragments.deserialize(segment.bytes(5).asReadOnlyByteBuffer());
            }
            segments.add(
                    new IndexSegment(
                            segment.text(3),
                            IndexSegment.Kind.of(segment.message(6).text(1)),
                            segment.numbers(2).stream().map(Long::intValue).toList(),
                            fragments,
                            segment.number(4)));
        }
        return segments;
    }

    /** For each index by name, the fragments that each of its segments covers, or once did. */
    public Map<String, List<RoaringBitmap>> indexes() throws IOException {
        Map<String, List<RoaringBitmap>> indexes = new TreeMap<>();
        for (IndexSegment segment : indexSegments()) {
            if (!segment.isBookkeeping()) {
                indexes.computeIfAbsent(segment.name(), name -> new ArrayList<>())
                        .add(segment.fragments());
            }
        }
        return indexes;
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
        Optional<String> key = transactionFile();
        Optional<byte[]> content = key.isPresent() ? store.read(key.get()) : Optional.empty();
        return content.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        TransactionInfo.of(ProtoMessage.parse(ByteString.copyFrom(content.get()))));
    }
}
