package dev.featuresink.lance.log;

import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.storage.TableLocation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.lance.FragmentMetadata;
import org.roaringbitmap.RoaringBitmap;

/** One try at bringing a committable's files into a version of the table. */
final class CommitAttempt {
    private final LanceTable table;
    private final @Nullable Snapshot base;
    private final @Nullable Snapshot kept;
    private final FileLayout layout;
    private final List<FragmentMetadata> fragments;
    private final List<String> replacedAtOnce = new ArrayList<>();
    private @Nullable NextVersion upsert;

    /** {@code base} is null if there is no table. */
    CommitAttempt(
            TableLocation location,
            LanceTable table,
            @Nullable Snapshot base,
            Committable committable)
            throws IOException {
        this.table = table;
        this.base = base;
        kept = committable.overwrite() ? null : base;
        layout =
                base == null
                        ? FileLayout.decode(committable.groups().get(0).layout())
                        : base.layout();
        FileBinder binder =
                new FileBinder(
                        location,
                        layout,
                        kept == null
                                ? FileBinder.freshIds(layout.schema())
                                : kept.manifest().fieldIds());
        fragments =
                committable.groups().stream()
                        .flatMap(group -> binder.bind(group).stream())
                        .toList();
    }

    /** Makes it also delete the rows that its keys replace. */
    void replaceByKey(Upserts upserts, List<PendingFile> files, NextVersion next)
            throws IOException {
        Upserts.DeadRows dead = upserts.resolve(kept == null ? null : kept.manifest(), files);
        for (Map.Entry<Manifest.FragmentInfo, RoaringBitmap> fragment : dead.stored().entrySet()) {
            next.delete(fragment.getKey(), fragment.getValue());
        }
        for (FragmentMetadata fragment : fragments) {
            String name = fragment.getFiles().get(0).getPath();
            if (!next.add(fragment, dead.pending().getOrDefault(name, new RoaringBitmap()))) {
                replacedAtOnce.add(name);
            }
        }
        upsert = next;
    }

    /** The pending files that have no live row, and that no version will refer to. */
    List<String> replacedAtOnce() {
        return replacedAtOnce;
    }

    LanceTable.Landed commit(CommitRecord commit) throws IOException {
        try {
            if (kept == null) {
                return table.overwrite(
                        base,
                        layout,
                        upsert == null ? fragments : upsert.added(),
                        commit.toProperties());
            }
            return upsert == null
                    ? table.append(kept, fragments, commit)
                    : upsert.publish(LanceTable.fenceOf(commit), commit.toProperties());
        } catch (LanceTable.RefusedException refused) {
            if (upsert != null) {
                upsert.discard();
            }
            throw refused;
        }
    }
}
