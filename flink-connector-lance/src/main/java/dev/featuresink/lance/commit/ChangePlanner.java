package dev.featuresink.lance.commit;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.dataset.FileBinder;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableState;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.NewFragment;
import dev.featuresink.lance.upsert.KeyResolver;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.roaringbitmap.RoaringBitmap;

/** Turns a checkpoint's committable into the change that brings its files into the table. */
final class ChangePlanner {
    private final LanceTable table;
    private final KeyResolver keys;

    /**
     * A change, and what it leaves over.
     *
     * @param unusedFiles pending files whose rows are all replaced at once, so that no version will
     *     have them
     */
    record Plan(Change change, List<String> unusedFiles) {}

    ChangePlanner(LanceTable table, KeyResolver keys) {
        this.table = table;
        this.keys = keys;
    }

    /** For a table that doesn't exist. */
    Plan create(Committable committable, SinkProperties commit) throws IOException {
        FileLayout layout = FileLayout.decode(committable.groups().get(0).layout());
        List<Change.NewRows> rows = replacingAll(committable, layout);
        return planOf(new Change.Create(layout, rows, commit.toMap()), rows);
    }

    Plan change(TableState base, Committable committable, SinkProperties commit)
            throws IOException {
        Manifest manifest = base.manifest();
        if (committable.overwrite()) {
            List<Change.NewRows> rows = replacingAll(committable, base.layout());
            return planOf(new Change.Overwrite(manifest, base.layout(), rows, commit), rows);
        }
        List<NewFragment> fragments = bind(committable, base.layout(), manifest.fields());
        if (!hasKeys(committable)) {
            return new Plan(new Change.Append(manifest, fragments, commit), List.of());
        }
        KeyResolver.DeadRows dead = keys.resolve(manifest, committable.files());
        List<Change.NewRows> rows = withDead(fragments, dead.pending());
        return planOf(new Change.ReplaceRows(manifest, dead.stored(), rows, commit), rows);
    }

    /** No stored row is kept, but the checkpoint's own changes may replace each other. */
    private List<Change.NewRows> replacingAll(Committable committable, FileLayout layout)
            throws IOException {
        List<NewFragment> fragments =
                bind(committable, layout, FileBinder.freshIds(layout.schema()));
        return withDead(
                fragments,
                hasKeys(committable) ? keys.resolveAmong(committable.files()) : Map.of());
    }

    private static boolean hasKeys(Committable committable) {
        return committable.files().stream().anyMatch(KeyFiles::isOne);
    }

    private List<NewFragment> bind(
            Committable committable, FileLayout layout, List<Manifest.FieldInfo> fields)
            throws IOException {
        FileBinder binder = new FileBinder(table.location(), layout, fields);
        List<NewFragment> fragments =
                committable.groups().stream()
                        .flatMap(group -> binder.bind(group).stream())
                        .toList();
        checkIntact(committable.files());
        return fragments;
    }

    /** Lance would commit the name of a file that doesn't exist. */
    private void checkIntact(List<PendingFile> files) throws IOException {
        Map<String, Long> sizes =
                table.dataFiles().sizes(files.stream().map(PendingFile::name).toList());
        List<String> lost =
                files.stream()
                        .filter(file -> !Objects.equals(sizes.get(file.name()), file.bytes()))
                        .map(PendingFile::name)
                        .toList();
        if (!lost.isEmpty()) {
            throw new UnrecoverableException(
                    "%d of the %d pending files for table %s are missing or damaged, such as data/%s. A clean-up or a later recovery of the job deleted them. Nothing was committed. Put them back, or resume from a savepoint or checkpoint whose files exist."
                            .formatted(lost.size(), files.size(), table, lost.get(0)));
        }
    }

    private static List<Change.NewRows> withDead(
            List<NewFragment> fragments, Map<String, RoaringBitmap> dead) {
        return fragments.stream()
                .map(
                        fragment ->
                                new Change.NewRows(
                                        fragment,
                                        dead.getOrDefault(fragment.file(), new RoaringBitmap())))
                .toList();
    }

    private static Plan planOf(Change change, List<Change.NewRows> rows) {
        return new Plan(
                change,
                rows.stream()
                        .filter(Change.NewRows::areAllDead)
                        .map(each -> each.fragment().file())
                        .toList());
    }
}
