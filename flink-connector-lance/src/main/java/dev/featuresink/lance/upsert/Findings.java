package dev.featuresink.lance.upsert;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.serde.VersionedJson;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.DeletionFileId;
import dev.featuresink.lance.format.Directory;
import dev.featuresink.lance.format.KeyFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * What a writer knew at a barrier about the rows that its changes replace. Positions are Roaring
 * bitmaps, by the key of a fragment's first data file.
 *
 * @param replaced some may be deleted already
 * @param read under a merge engine, all rows that the changed keys had, replaced or not
 * @param files under a merge engine, the key of each file by its number in the source files
 */
@Internal
public record Findings(
        View view,
        Map<String, byte[]> replaced,
        Map<String, byte[]> read,
        Map<Integer, String> files) {
    static final VersionedJson<Findings> JSON =
            new VersionedJson<>("lance-findings", 1, Findings.class);

    /**
     * The writer has looked into the fragments of one version, and into its job's own files. All
     * other fragments are left to the committer.
     *
     * @param version 0 if the writer saw no table
     * @param time when that version was made, which tells it from a namesake in a later table
     * @param key the names of the key's columns
     */
    @Internal
    public record View(long version, String time, List<String> key, OwnFiles own) {}

    public static Map<String, byte[]> encode(Map<String, RoaringBitmap> byFile) {
        Map<String, byte[]> encoded = new TreeMap<>();
        byFile.forEach((file, rows) -> encoded.put(file, DeletionFileId.encode(rows)));
        return encoded;
    }

    /** The rows that any of the findings has in one of its parts. */
    public static Map<String, RoaringBitmap> union(
            List<Findings> all, Function<Findings, Map<String, byte[]>> part) throws IOException {
        Map<String, RoaringBitmap> byFile = new HashMap<>();
        for (Findings findings : all) {
            for (Map.Entry<String, byte[]> file : part.apply(findings).entrySet()) {
                RoaringBitmap rows = new RoaringBitmap();
                rows.deserialize(ByteBuffer.wrap(file.getValue()));
                byFile.computeIfAbsent(file.getKey(), key -> new RoaringBitmap()).or(rows);
            }
        }
        return byFile;
    }

    public PendingFile write(LanceTable table, String stem) throws IOException {
        byte[] content = JSON.encode(this);
        String name = stem + KeyFiles.FINDINGS;
        table.store().stage(Directory.DATA.key(name), content);
        return new PendingFile(name, 0, content.length);
    }

    /** Reads the findings among these files, in their order. */
    public static List<Findings> readAll(LanceTable table, List<PendingFile> files)
            throws IOException {
        return table.store()
                .inParallel(
                        files.stream().filter(KeyFiles::isFindings).toList(),
                        file -> {
                            String key = Directory.DATA.key(file.name());
                            String path = table.location().resolve(key);
                            return JSON.decode(
                                    table.store()
                                            .read(key)
                                            .orElseThrow(() -> new NoSuchFileException(path)),
                                    path);
                        });
    }
}
