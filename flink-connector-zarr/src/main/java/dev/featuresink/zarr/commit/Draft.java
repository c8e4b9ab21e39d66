package dev.featuresink.zarr.commit;

import com.fasterxml.jackson.databind.JsonNode;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.Committable;
import dev.featuresink.common.protocol.FileGroup;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.Parallel;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.zarr.commit.Plan.Move;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.format.ZarrJson;
import dev.featuresink.zarr.staging.ArrayLayout;
import dev.featuresink.zarr.staging.Staging;
import dev.featuresink.zarr.staging.StoredArray;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One try at a commit. It stages the chunks and metadata of the next version, and returns the
 * {@link Plan} that moves them into place. Readers see nothing of a draft.
 */
final class Draft {
    private final ObjectStore store;
    private final Staging staging;
    private final Supplier<String> names;
    private final StoreContents contents;
    private final ArrayLayout layout;
    private final boolean overwrites;
    private final long lengthBefore;
    private final List<StoredArray> arrays = new ArrayList<>();
    private final List<Tail> tails = new ArrayList<>();
    private final List<Move> chunks = new ArrayList<>();
    private final List<Move> replacements = new ArrayList<>();
    private final List<String> spent = new ArrayList<>();
    private final Map<String, JsonNode> retired = new TreeMap<>();
    private long length;

    /** Reads the store's layout, and refuses files that were written for another layout. */
    static Draft begin(
            ObjectStore store,
            StoreContents contents,
            Committable committable,
            long version,
            long memory)
            throws IOException {
        TableLocation location = contents.location();
        ArrayLayout written = ArrayLayout.decode(committable.groups().get(0).layout());
        ArrayLayout layout =
                contents.exists()
                        ? contents.layout(store, written.grid(), written.dimension())
                        : written;
        for (FileGroup group : committable.groups()) {
            if (!ArrayLayout.decode(group.layout()).signature().equals(layout.signature())) {
                throw new UnrecoverableException(
                        "The arrays, coordinates or encoding of store %s have changed since this job's pending files were written. Nothing was committed. Undo the change, or start the job without its state."
                                .formatted(location));
            }
        }
        layout.requireFits(location, memory);
        return new Draft(
                store, contents, layout, version, committable.overwrite() && contents.exists());
    }

    private Draft(
            ObjectStore store,
            StoreContents contents,
            ArrayLayout layout,
            long version,
            boolean overwrites) {
        TableLocation location = contents.location();
        this.store = store;
        this.staging = new Staging(location, store);
        this.names = Staging.draftNames(version);
        this.contents = contents;
        this.layout = layout;
        this.overwrites = overwrites;
        lengthBefore = contents.lengthAlong(layout.dimension());
        length = overwrites ? 0 : lengthBefore;
        for (StoredArray array : layout.growing(location)) {
            if (overwrites) {
                retired.put(array.name(), array.json());
            }
            arrays.add(overwrites ? array.underOtherKeys() : array);
            tails.add(new Tail(arrays.get(arrays.size() - 1)));
        }
    }

    ArrayLayout layout() {
        return layout;
    }

    /** The arrays that grow, in the order in which staged files hold them. */
    List<StoredArray> arrays() {
        return arrays;
    }

    long length() {
        return length;
    }

    String newName() {
        return names.get();
    }

    /** How many more rows fill the first array's last chunk; 0 at a chunk boundary. */
    int rowsToEdge() {
        return Math.floorMod(-length, arrays.get(0).chunkLength());
    }

    /** Appends some rows to every array. */
    void append(List<Elements> rows, int from, int count) throws IOException {
        if (count > 0) {
            Parallel.forEach(
                    store, tails.stream().filter(Tail::beginsInStoredChunk).toList(), Tail::open);
        }
        for (int i = 0; i < tails.size(); i++) {
            tails.get(i).append(rows.get(i), from, count);
        }
        length += count;
    }

    /** Appends a writer's block of full chunks, without decoding them. */
    void place(List<String> parts, List<Long> sizes) {
        int part = 0;
        for (StoredArray array : arrays) {
            for (int chunk = 0; chunk < array.chunksPerSlab(); chunk++, part++) {
                chunks.add(
                        new Move(
                                parts.get(part),
                                array.chunkKey(length / array.chunkLength(), chunk),
                                sizes.get(part)));
            }
        }
        length += arrays.get(0).chunkLength();
    }

    /** Notes staged files to delete once the commit is finished. */
    void spend(List<String> files) {
        spent.addAll(files);
    }

    /** The last row that the store has in an array, which must not be empty. */
    Elements lastRow(StoredArray array) throws IOException {
        Elements row = array.newRows(1);
        array.readSlab(store, (length - 1) / array.chunkLength())
                .copyTo(
                        (int) ((length - 1) % array.chunkLength()) * array.rowSize(),
                        row,
                        0,
                        array.rowSize());
        return row;
    }

    Plan finish() throws IOException {
        for (Tail tail : tails) {
            tail.flush(false);
        }
        Map<String, JsonNode> changed = new TreeMap<>();
        if (!contents.exists()) {
            for (ArrayLayout.Coordinate coordinate : layout.coordinates()) {
                StoredArray array = coordinate.array(contents.location());
                replacements.add(stageChunk(array, 0, coordinate.elements(array), 0));
                changed.put(array.name(), array.json());
            }
        }
        if (!contents.exists() || overwrites || length != lengthBefore) {
            arrays.forEach(array -> changed.put(array.name(), array.withLength(length)));
            replacements.add(
                    stage(
                            "zarr.json",
                            ZarrJson.toBytes(contents.rootWith(changed, layout.attributes()))));
            for (Map.Entry<String, JsonNode> array : changed.entrySet()) {
                replacements.add(
                        stage(array.getKey() + "/zarr.json", ZarrJson.toBytes(array.getValue())));
            }
        }
        if (overwrites && contents.location().localPath().isPresent()) {
            spent.add(Trash.create(staging, newName()).name());
        }
        staging.flush();
        StoredArray first = arrays.get(0);
        return new Plan(
                new Plan.Growth(first.name(), first.chunkLength(), lengthBefore, length),
                chunks,
                replacements,
                retired,
                spent);
    }

    private Move stage(String key, byte[] content) throws IOException {
        String name = newName();
        staging.queue(name, content);
        return new Move(name, key, content.length);
    }

    private Move stageChunk(StoredArray array, long index, Elements slab, int chunk)
            throws IOException {
        String name = newName();
        return new Move(
                name, array.chunkKey(index, chunk), staging.queueChunk(name, array, slab, chunk));
    }

    /** The chunks at the end of one array, while rows are added to them. */
    private final class Tail {
        private final StoredArray array;
        private @Nullable Elements slab;
        private long index;
        private boolean existed;

        Tail(StoredArray array) {
            this.array = array;
        }

        boolean beginsInStoredChunk() {
            return slab == null && length % array.chunkLength() > 0;
        }

        /** Reads the chunks into which the next row goes. */
        void open() throws IOException {
            index = length / array.chunkLength();
            existed = true;
            slab = array.readSlab(store, index);
        }

        void append(Elements rows, int from, int count) throws IOException {
            int done = 0;
            while (done < count) {
                int at = (int) ((length + done) % array.chunkLength());
                if (slab == null) {
                    index = (length + done) / array.chunkLength();
                    existed = false;
                    slab = array.filledRows(array.chunkLength());
                }
                int taken = Math.min(count - done, array.chunkLength() - at);
                rows.copyTo(
                        (from + done) * array.rowSize(),
                        slab,
                        at * array.rowSize(),
                        taken * array.rowSize());
                done += taken;
                if (at + taken == array.chunkLength()) {
                    flush(true);
                }
            }
        }

        void flush(boolean full) throws IOException {
            for (int chunk = 0; slab != null && chunk < array.chunksPerSlab(); chunk++) {
                (full && !existed ? chunks : replacements)
                        .add(stageChunk(array, index, slab, chunk));
            }
            slab = null;
        }
    }
}
