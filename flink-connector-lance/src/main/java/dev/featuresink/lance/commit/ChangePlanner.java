package dev.featuresink.lance.commit;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.commit.recovery.Markers;
import dev.featuresink.lance.dataset.FileBinder;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableState;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.format.Manifest;
import dev.featuresink.lance.format.NewFragment;
import dev.featuresink.lance.upsert.KeyResolver;
import dev.featuresink.lance.upsert.PendingKeys;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Turns a checkpoint's committable into the change that brings its files into the table. */
final class ChangePlanner {
    private final LanceTable table;
    private final KeyResolver keys;

    /** A change, with what it takes to make it again on a later base. */
    final class Plan implements Closeable {
        private final List<Change.NewRows> rows;
        private final @Nullable PendingKeys changes;
        private Change change;

        private Plan(Change change, List<Change.NewRows> rows, @Nullable PendingKeys changes) {
            this.change = change;
            this.rows = rows;
            this.changes = changes;
        }

        Change change() {
            return change;
        }

        /** Pending files whose rows are all replaced at once, so that no version will have them. */
        List<String> unusedFiles() {
            return rows.stream()
                    .filter(Change.NewRows::areAllDead)
                    .map(each -> each.fragment().file())
                    .toList();
        }

        /**
         * Moves the change past harmless rivals. Of an upsert's work, it redoes only what they have
         * touched.
         */
        Optional<Change> rebase() throws IOException {
            if (!(change instanceof Change.OfSink lost)) {
                return Optional.empty();
            }
            Optional<Rivals.Moved> moved = Rivals.pass(table, lost.base(), lost.commit());
            if (moved.isEmpty()) {
                return Optional.empty();
            }
            Manifest base = moved.get().base();
            SinkProperties commit = moved.get().commit();
            if (lost instanceof Change.Append append) {
                change = new Change.Append(base, append.fragments(), commit);
            } else if (lost instanceof Change.Overwrite overwrite) {
                change = new Change.Overwrite(base, overwrite.layout(), rows, commit);
            } else {
                try {
                    change =
                            new Change.ReplaceRows(
                                    base, keys.deadIn(base, requireNonNull(changes)), rows, commit);
                } catch (IOException e) {
                    throw table.manifests().manifest(base.version()).isEmpty()
                            ? Markers.movedOn()
                            : e;
                }
            }
            return Optional.of(change);
        }

        void landedAs(Manifest version) throws IOException {
            if (changes != null) {
                keys.landed(
                        version,
                        changes,
                        change instanceof Change.ReplaceRows replace ? replace.dead() : Map.of());
            }
        }

        @Override
        public void close() throws IOException {
            if (changes != null) {
                keys.release(changes);
            }
        }
    }

    ChangePlanner(LanceTable table, KeyResolver keys) {
        this.table = table;
        this.keys = keys;
    }

    /** For a table that doesn't exist. */
    Plan create(Committable committable, SinkProperties commit) throws IOException {
        FileLayout layout = FileLayout.decode(committable.groups().get(0).layout());
        return replacingAll(
                committable, layout, rows -> new Change.Create(layout, rows, commit.toMap()));
    }

    Plan change(TableState base, Committable committable, SinkProperties commit)
            throws IOException {
        Manifest manifest = base.manifest();
        if (committable.overwrite()) {
            return replacingAll(
                    committable,
                    base.layout(),
                    rows -> new Change.Overwrite(manifest, base.layout(), rows, commit));
        }
        List<NewFragment> fragments = bind(committable, base.layout(), manifest.fields());
        if (!hasKeys(committable)) {
            return new Plan(new Change.Append(manifest, fragments, commit), List.of(), null);
        }
        PendingKeys changes = keys.read(committable.files());
        try {
            List<Change.NewRows> rows = withDead(fragments, changes.deadRows());
            return new Plan(
                    new Change.ReplaceRows(manifest, keys.deadIn(manifest, changes), rows, commit),
                    rows,
                    changes);
        } catch (IOException | RuntimeException e) {
            changes.close();
            throw e;
        }
    }

    /** No stored row is kept, but the checkpoint's own changes may replace each other. */
    private Plan replacingAll(
            Committable committable,
            FileLayout layout,
            Function<List<Change.NewRows>, Change> change)
            throws IOException {
        List<NewFragment> fragments =
                bind(committable, layout, FileBinder.freshIds(layout.schema()));
        PendingKeys changes = hasKeys(committable) ? keys.read(committable.files()) : null;
        List<Change.NewRows> rows =
                withDead(fragments, changes == null ? Map.of() : changes.deadRows());
        return new Plan(change.apply(rows), rows, changes);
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
}
