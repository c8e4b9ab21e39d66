package dev.featuresink.lance.update;

import static java.util.Objects.requireNonNull;

import dev.featuresink.lance.dataset.DeletedRows;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.roaringbitmap.RoaringBitmap;

/** A version's fragments by id, with the deleted rows of those that were asked about. */
final class VersionRows {
    private final LanceTable table;
    private final Manifest manifest;
    private final Map<Integer, FragmentInfo> fragments = new HashMap<>();

    /** By deletion file, which never changes. */
    private final Map<Manifest.FileInfo, RoaringBitmap> deletions = new HashMap<>();

    VersionRows(LanceTable table, Manifest manifest) {
        this.table = table;
        this.manifest = manifest;
        manifest.fragments().forEach(fragment -> fragments.put(fragment.id(), fragment));
    }

    /** Another version, which need not read the deletion files that it shares with this one. */
    VersionRows then(Manifest later) {
        VersionRows next = new VersionRows(table, later);
        for (FragmentInfo fragment : later.fragments()) {
            RoaringBitmap known = deletions.get(fragment.deletions());
            if (known != null) {
                next.deletions.put(fragment.deletions(), known);
            }
        }
        return next;
    }

    Manifest manifest() {
        return manifest;
    }

    Optional<FragmentInfo> find(int id) {
        return Optional.ofNullable(fragments.get(id));
    }

    FragmentInfo get(int id) {
        return find(id).orElseThrow();
    }

    /** Reads the deletion files of those of these fragments that it has, all together. */
    void load(Collection<Integer> ids) throws IOException {
        List<FragmentInfo> unread =
                ids.stream()
                        .flatMap(id -> find(id).stream())
                        .filter(fragment -> !deletions.containsKey(fragment.deletions()))
                        .toList();
        DeletedRows.of(table, manifest, unread)
                .forEach((id, rows) -> deletions.put(get(id).deletions(), rows));
    }

    /** The positions of a fragment's deleted rows, which the caller must not change. */
    RoaringBitmap deleted(int id) throws IOException {
        load(List.of(id));
        return requireNonNull(deletions.get(get(id).deletions()));
    }

    RoaringBitmap live(int id) throws IOException {
        return RoaringBitmap.flip(deleted(id), 0L, get(id).rows());
    }
}
