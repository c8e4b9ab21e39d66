package dev.featuresink.lance.maintenance;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.log.Manifest;
import dev.featuresink.lance.log.OpenTable;
import dev.featuresink.lance.log.Timeline;
import dev.featuresink.lance.log.VersionChoice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.index.OptimizeOptions;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds indexes, and brings all of a table's indexes up to date. */
@Internal
public final class Indexer {
    private static final Logger LOG = LoggerFactory.getLogger(Indexer.class);

    /** Each is searched on its own. */
    private static final int MOST_SEGMENTS = 8;

    private final TableLocation location;
    private final ObjectStore store;

    /** For each index, the rows that it has taken in since it was built, or first seen. */
    private final Map<String, Growth> growth = new HashMap<>();

    private record Growth(long first, long all) {
        /** Lance keeps the entries of rows that are gone, and the partitions that it began with. */
        boolean callsForRebuild(long live) {
            return all > 2 * live || live > 4 * first;
        }
    }

    public Indexer(TableLocation location, ObjectStore store) {
        this.location = location;
        this.store = store;
    }

    /**
     * Builds an index, in place of one with its name. Returns false if the column has too few
     * values.
     */
    public boolean build(IndexSpec index, long fewestValues) throws IOException {
        try (OpenTable table = OpenTable.of(location, VersionChoice.LATEST)) {
            Field field = index.fieldIn(table.schema());
            long rows = table.call("count the rows of", Dataset::countRows);
            long needed =
                    index.kind().isForVectors()
                            ? Math.max(fewestValues, IndexSpec.FEWEST_VECTORS)
                            : fewestValues;
            long values =
                    rows < needed || !field.isNullable()
                            ? rows
                            : table.call(
                                    "count the rows of",
                                    dataset ->
                                            dataset.countRows(
                                                    OpenTable.quote(index.column())
                                                            + " IS NOT NULL"));
            if (values < needed) {
                return false;
            }
            table.change(
                    "build the index " + index.name() + " of",
                    dataset -> dataset.createIndex(index.options(field, values)));
            growth.put(index.name(), new Growth(rows, rows));
            LOG.info("Built the index {} of {} from {} rows", index.name(), location, values);
            return true;
        }
    }

    /**
     * Builds the wanted indexes that are due, and adds new rows to every index. Returns the names
     * of those that have changed.
     */
    public List<String> update(List<IndexSpec> wanted, long fewestValues) throws IOException {
        Manifest version = new Timeline(location, store).find(VersionChoice.LATEST);
        Map<String, List<RoaringBitmap>> segments = version.indexes();
        List<String> changed = new ArrayList<>();
        for (Map.Entry<String, List<RoaringBitmap>> index : segments.entrySet()) {
            Optional<IndexSpec> own =
                    wanted.stream().filter(spec -> spec.name().equals(index.getKey())).findFirst();
            if (refresh(index.getKey(), index.getValue(), version.fragments(), own.orElse(null))) {
                changed.add(index.getKey());
            }
        }
        for (IndexSpec index : wanted) {
            // A column that the job adds is missing until its first commit.
            boolean hasColumn =
                    version.fieldIds().stream()
                            .anyMatch(
                                    field ->
                                            field.parent() < 0
                                                    && field.name().equals(index.column()));
            if (hasColumn && !segments.containsKey(index.name()) && build(index, fewestValues)) {
                changed.add(index.name());
            }
        }
        return changed;
    }

    private boolean refresh(
            String name,
            List<RoaringBitmap> segments,
            List<Manifest.FragmentInfo> fragments,
            @Nullable IndexSpec own)
            throws IOException {
        RoaringBitmap covered = RoaringBitmap.or(segments.iterator());
        long live = fragments.stream().mapToLong(Manifest.FragmentInfo::liveRows).sum();
        long fresh =
                fragments.stream()
                        .filter(fragment -> !covered.contains(fragment.id()))
                        .mapToLong(Manifest.FragmentInfo::liveRows)
                        .sum();
        if (fresh == 0) {
            return false;
        }
        Growth before = growth.getOrDefault(name, new Growth(live, live - fresh));
        Growth after = new Growth(before.first(), before.all() + fresh);
        // Someone else's index has settings that a rebuild would lose.
        if (own != null && after.callsForRebuild(live) && build(own, 1)) {
            return true;
        }
        OptimizeOptions options =
                OptimizeOptions.builder()
                        .indexNames(List.of(name))
                        .numIndicesToMerge(segments.size() >= MOST_SEGMENTS ? segments.size() : 0)
                        .build();
        try (OpenTable table = OpenTable.of(location, VersionChoice.LATEST)) {
            table.change(
                    "update the index " + name + " of",
                    dataset -> dataset.optimizeIndices(options));
        }
        growth.put(name, after);
        return true;
    }
}
