package dev.featuresink.lance.commit;

import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.lance.dataset.ManifestComposer;
import dev.featuresink.lance.dataset.ManifestComposer.Added;
import dev.featuresink.lance.dataset.ManifestComposer.Draft;
import dev.featuresink.lance.format.DeletionFileId;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import dev.featuresink.lance.format.TransactionInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.roaringbitmap.RoaringBitmap;

/**
 * One try at a change: it writes the deletion files and the transaction file that the new manifest
 * will refer to, and can take them back.
 */
final class StagedVersion {
    private final ObjectStore store;
    private final List<String> written = new ArrayList<>();

    StagedVersion(ObjectStore store) {
        this.store = store;
    }

    /** Writes everything but the manifest, and returns that. */
    Manifest stage(Change change) throws IOException {
        Draft draft = draftOf(change);
        if (draft.transaction().isPresent()) {
            write(draft.manifest().transactionFile().orElseThrow(), draft.transaction().get());
        }
        return draft.manifest();
    }

    /** Deletes what it has written. The manifest must certainly not have been published. */
    void discard() throws IOException {
        store.delete(written);
    }

    private Draft draftOf(Change change) throws IOException {
        if (change instanceof Change.Create create) {
            return ManifestComposer.create(
                    create.layout(), number(create.rows(), 0, 0), create.properties());
        }
        Manifest base = ((Change.OnBase) change).base();
        if (change instanceof Change.Append append) {
            return ManifestComposer.update(
                    base,
                    List.of(append.commit().record().fence()),
                    List.of(),
                    append.fragments().stream()
                            .map(fragment -> new Added(0, fragment, null))
                            .toList(),
                    append.commit().toMap());
        }
        if (change instanceof Change.Overwrite overwrite) {
            return ManifestComposer.overwrite(
                    base,
                    overwrite.layout(),
                    number(overwrite.rows(), base),
                    overwrite.commit().toMap());
        }
        if (change instanceof Change.ReplaceRows replace) {
            return replaceRows(replace);
        }
        if (change instanceof Change.Compact compact) {
            return ManifestComposer.update(
                    base,
                    compact.sources().stream().map(source -> (long) source.id()).toList(),
                    List.of(),
                    number(compact.copies(), base),
                    TransactionInfo.COMPACTS);
        }
        if (change instanceof Change.AddColumns add) {
            return ManifestComposer.addColumns(base, add.columns());
        }
        return ManifestComposer.restore(base, ((Change.Restore) change).target());
    }

    private Draft replaceRows(Change.ReplaceRows change) throws IOException {
        Manifest base = change.base();
        List<Long> removed = new ArrayList<>(List.of(change.commit().record().fence()));
        List<DeletionFileId> deletions = new ArrayList<>();
        for (Map.Entry<FragmentInfo, RoaringBitmap> dead : change.dead().entrySet()) {
            FragmentInfo fragment = dead.getKey();
            if (dead.getValue().getLongCardinality() == fragment.rows()) {
                removed.add((long) fragment.id());
            } else {
                deletions.add(writeDeletions(fragment.id(), base.version(), dead.getValue()));
            }
        }
        return ManifestComposer.update(
                base, removed, deletions, number(change.rows(), base), change.commit().toMap());
    }

    private List<Added> number(List<Change.NewRows> rows, Manifest base) throws IOException {
        return number(rows, base.nextFragmentId(), base.version());
    }

    /** Gives new fragments their ids, which the names of their deletion files need. */
    private List<Added> number(List<Change.NewRows> rows, int firstId, long baseVersion)
            throws IOException {
        // The id 0 tells Lance to choose one, which will do in a new table without dead rows.
        boolean lanceChooses =
                firstId == 0 && rows.stream().allMatch(each -> each.dead().isEmpty());
        List<Added> added = new ArrayList<>();
        for (Change.NewRows each : rows) {
            if (!each.areAllDead()) {
                int id = lanceChooses ? 0 : Math.max(1, firstId) + added.size();
                added.add(
                        new Added(
                                id,
                                each.fragment(),
                                each.dead().isEmpty()
                                        ? null
                                        : writeDeletions(id, baseVersion, each.dead())));
            }
        }
        return added;
    }

    private DeletionFileId writeDeletions(int fragment, long baseVersion, RoaringBitmap dead)
            throws IOException {
        DeletionFileId file = DeletionFileId.random(fragment, baseVersion, dead);
        write(file.key(), DeletionFileId.encode(dead));
        return file;
    }

    private void write(String key, byte[] content) throws IOException {
        written.add(key);
        store.stage(key, content);
    }
}
