package dev.featuresink.lance.dataset;

import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.log.FileBinder;
import dev.featuresink.lance.log.FileFormat;
import dev.featuresink.lance.log.FileLayout;
import dev.featuresink.lance.log.Manifest.FragmentInfo;
import dev.featuresink.lance.log.OpenTable;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.Internal;
import org.lance.FragmentMetadata;
import org.lance.compaction.CompactionMode;
import org.lance.compaction.CompactionOptions;
import org.lance.compaction.CompactionTask;
import org.lance.compaction.TaskData;
import org.lance.ipc.ScanOptions;

/**
 * Copies the live rows of some fragments, in order, into new ones that no version has yet. Lance's
 * own compaction does it where {@link CopyHazards} finds nothing, and the sink's writer otherwise.
 */
@Internal
public final class FragmentCopy {
    private static final long BATCH_BYTES = 8 << 20;
    private static final long MOST_BATCH_ROWS = 8192;

    private final OpenTable table;
    private final ObjectStore store;
    private final List<FragmentInfo> sources;

    /** The sources must be fragments of the open version, in the order of their ids. */
    public FragmentCopy(OpenTable table, ObjectStore store, List<FragmentInfo> sources) {
        this.table = table;
        this.store = store;
        this.sources = sources;
    }

    public List<FragmentMetadata> run(long targetRows, long targetBytes) throws IOException {
        Optional<FileFormat> format = FileFormat.named(table.manifest().fileFormat());
        if (format.isPresent()) {
            FileLayout layout = new FileLayout(table.schema(), format.get());
            CopyHazards hazards = new CopyHazards(table, layout, sources);
            hazards.checkReadable();
            if (hazards.wouldHitLance()) {
                hazards.checkWritable();
                return copyWithOwnWriter(layout);
            }
        }
        return copyWithLance(targetRows, targetBytes);
    }

    private List<FragmentMetadata> copyWithLance(long targetRows, long targetBytes)
            throws IOException {
        CompactionOptions options =
                CompactionOptions.builder()
                        .withTargetRowsPerFragment(targetRows)
                        .withMaxBytesPerFile(targetBytes)
                        .withCompactionMode(CompactionMode.REENCODE)
                        .build();
        return table.call(
                "compact",
                dataset -> {
                    List<FragmentMetadata> fragments =
                            sources.stream()
                                    .map(source -> dataset.getFragment(source.id()).metadata())
                                    .toList();
                    return new CompactionTask(new TaskData(fragments), dataset.version(), options)
                            .execute(dataset)
                            .getNewFragments();
                });
    }

    private List<FragmentMetadata> copyWithOwnWriter(FileLayout layout) throws IOException {
        Schema schema = layout.schema();
        String stem = UUID.randomUUID().toString();
        boolean joins = JoinedBatches.canJoin(schema);
        try (BufferAllocator allocator = table.newAllocator();
                DataFileSequence files =
                        new DataFileSequence(table.location(), store, layout.format(), allocator);
                OpenTable.Batches batches = table.scan(scanOf(sources).withRowId(true).build());
                JoinedBatches joined = new JoinedBatches(allocator)) {
            for (VectorSchemaRoot batch = batches.next(); batch != null; batch = batches.next()) {
                try (BlobContents rows = BlobContents.of(table, schema, batch, allocator)) {
                    if (!joins) {
                        files.write(stem, rows.batch(), batches.dictionaries());
                    } else if (joined.add(rows.batch()) >= BATCH_BYTES) {
                        joined.drainTo(files, stem);
                    }
                }
            }
            joined.drainTo(files, stem);
            files.finishFile();
            return new FileBinder(table.location(), layout, table.manifest().fieldIds())
                    .bind(new FileGroup(layout.encode(), files.handOver()));
        }
    }

    /** A scan of whole fragments, in batches of a few megabytes. */
    static ScanOptions.Builder scanOf(List<FragmentInfo> fragments) {
        long bytesPerRow =
                fragments.stream()
                        .mapToLong(fragment -> fragment.bytes() / Math.max(1, fragment.rows()))
                        .max()
                        .orElse(0);
        return new ScanOptions.Builder()
                .fragmentIds(fragments.stream().map(FragmentInfo::id).toList())
                .batchSize(
                        Math.max(1, Math.min(MOST_BATCH_ROWS, BATCH_BYTES / 2 / (bytesPerRow + 1))))
                .batchReadahead(2);
    }
}
