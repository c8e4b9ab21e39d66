package dev.featuresink.lance.maintenance;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.dataset.FragmentCopy;
import dev.featuresink.lance.log.Deletions;
import dev.featuresink.lance.log.Manifest.FragmentInfo;
import dev.featuresink.lance.log.NextVersion;
import dev.featuresink.lance.log.OpenTable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.lance.FragmentMetadata;
import org.roaringbitmap.RoaringBitmap;

/**
 * The live rows of some fragments, copied in order into new ones that no version has yet.
 *
 * @param deleted for each source, the rows that were left out
 */
record Rewrite(
        List<FragmentInfo> sources, List<RoaringBitmap> deleted, List<FragmentMetadata> copies) {

    /** Copies fragments of the open version, which are in the order of their ids. */
    static Rewrite of(
            OpenTable table, ObjectStore store, List<FragmentInfo> sources, CompactionRules rules)
            throws IOException {
        List<RoaringBitmap> deleted = new ArrayList<>();
        long live = 0;
        for (FragmentInfo source : sources) {
            deleted.add(Deletions.of(table.location(), store, table.version(), source));
            live += source.rows() - deleted.get(deleted.size() - 1).getLongCardinality();
        }
        List<FragmentMetadata> copies =
                live == 0
                        ? List.of()
                        : new FragmentCopy(table, store, sources)
                                .run(rules.targetRows(), rules.targetBytes());
        long copied = copies.stream().mapToLong(FragmentMetadata::getPhysicalRows).sum();
        if (copied != live) {
            throw new UnrecoverableException(
                    "Lance copied %d of %d rows of %s. Nothing was committed. Turn compaction off, and please report this."
                            .formatted(copied, live, table.location()));
        }
        return new Rewrite(sources, deleted, copies);
    }

    /**
     * The copied rows, counted across all copies, that have been deleted since. A source that is
     * gone has lost its rows or passed them on, and either way they must not appear here. Nothing
     * if a source has other files now, or rows again that were left out.
     */
    Optional<RoaringBitmap> deadIn(Map<Integer, FragmentInfo> now, Source deletions)
            throws IOException {
        RoaringBitmap dead = new RoaringBitmap();
        long first = 0;
        for (int i = 0; i < sources.size(); i++) {
            FragmentInfo source = sources.get(i);
            RoaringBitmap before = deleted.get(i);
            long end = first + source.rows() - before.getLongCardinality();
            FragmentInfo current = now.get(source.id());
            if (current == null) {
                dead.add(first, end);
            } else if (!current.equals(source)) {
                RoaringBitmap since = deletions.of(current);
                if (!current.data().equals(source.data()) || !since.contains(before)) {
                    return Optional.empty();
                }
                for (int row : RoaringBitmap.andNot(since, before)) {
                    dead.add((int) (first + row - before.rankLong(row)));
                }
            }
            first = end;
        }
        return Optional.of(dead);
    }

    /** Reads a fragment's deleted rows. */
    interface Source {
        RoaringBitmap of(FragmentInfo fragment) throws IOException;
    }

    /**
     * Swaps the sources for the copies. Returns the copies that have a live row, and so were added.
     */
    List<FragmentMetadata> addTo(
            NextVersion next, Map<Integer, FragmentInfo> now, RoaringBitmap dead)
            throws IOException {
        sources.stream().filter(source -> now.containsKey(source.id())).forEach(next::remove);
        List<FragmentMetadata> added = new ArrayList<>();
        long first = 0;
        for (FragmentMetadata copy : copies) {
            RoaringBitmap own =
                    RoaringBitmap.addOffset(
                            dead.selectRange(first, first + copy.getPhysicalRows()), -first);
            if (next.add(copy, own)) {
                added.add(copy);
            }
            first += copy.getPhysicalRows();
        }
        return added;
    }
}
