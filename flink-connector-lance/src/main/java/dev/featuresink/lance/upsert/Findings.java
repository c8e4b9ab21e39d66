package dev.featuresink.lance.upsert;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.DeletionFileId;
import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.Field;
import org.roaringbitmap.RoaringBitmap;

/**
 * What a writer knew at a barrier about the rows that its changes replace. It has looked into the
 * fragments of one version, and into its job's own files. All other fragments are left to the
 * committer.
 *
 * @param version 0 if the writer saw no table
 * @param time when that version was made, which tells it from a namesake in a later table
 * @param key the names of the key's columns
 * @param replaced positions as a Roaring bitmap, by the key of a fragment's first data file. Some
 *     may be deleted already
 */
record Findings(
        long version, String time, List<String> key, OwnFiles own, Map<String, byte[]> replaced) {
    private static final VersionedJson<Findings> JSON =
            new VersionedJson<>("lance-findings", 1, Findings.class);

    static Findings of(KeyIndex index, List<Field> key, Map<Integer, RoaringBitmap> replaced) {
        Map<String, byte[]> byFile = new TreeMap<>();
        replaced.forEach(
                (file, rows) -> byFile.put(index.files().keyOf(file), DeletionFileId.encode(rows)));
        return new Findings(
                index.version().map(Manifest::version).orElse(0L),
                index.version().map(version -> version.time().toString()).orElse(""),
                key.stream().map(Field::getName).toList(),
                index.ownFiles().orElseThrow(),
                byFile);
    }

    PendingFile write(LanceTable table, String stem) throws IOException {
        byte[] content = JSON.encode(this);
        String name = stem + KeyFiles.FINDINGS;
        table.store().stage(Directory.DATA.key(name), content);
        return new PendingFile(name, 0, content.length);
    }

    static List<Findings> readAll(LanceTable table, List<PendingFile> files) throws IOException {
        return table.store()
                .inParallel(
                        files.stream().filter(KeyFiles::isFindings).toList(),
                        file -> read(table, file));
    }

    private static Findings read(LanceTable table, PendingFile file) throws IOException {
        String key = Directory.DATA.key(file.name());
        String path = table.location().resolve(key);
        return JSON.decode(
                table.store().read(key).orElseThrow(() -> new NoSuchFileException(path)), path);
    }

    void addReplacedTo(Map<String, RoaringBitmap> byFile) throws IOException {
        for (Map.Entry<String, byte[]> file : replaced.entrySet()) {
            RoaringBitmap rows = new RoaringBitmap();
            rows.deserialize(ByteBuffer.wrap(file.getValue()));
            byFile.computeIfAbsent(file.getKey(), key -> new RoaringBitmap()).or(rows);
        }
    }
}
