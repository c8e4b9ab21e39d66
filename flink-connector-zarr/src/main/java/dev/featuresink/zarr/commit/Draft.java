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
import dev.featuresink.zarr.staging.Band;
import dev.featuresink.zarr.staging.Staging;
import dev.featuresink.zarr.staging.StoredArray;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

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
            tails.add(new Tail(store, staging, names, arrays.get(arrays.size() - 1), length));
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
            openTails();
        }
        for (int i = 0; i < tails.size(); i++) {
            tails.get(i).append(rows.get(i), from, count);
        }
        length += count;
    }

    /** Appends a writer's block of full chunks, without decoding them. */
    void place(List<String> parts, List<Long> sizes) throws IOException {
        openTails();
        int from = 0;
        for (int i = 0; i < tails.size(); i++) {
            int to = from + arrays.get(i).chunksPerSlab();
            tails.get(i).place(parts.subList(from, to), sizes.subList(from, to));
            from = to;
        }
        length += arrays.get(0).chunkLength();
    }

    private void openTails() throws IOException {
        List<Tail> closed = tails.stream().filter(Tail::needsOpening).toList();
        if (!closed.isEmpty()) {
            Parallel.forEach(store, closed, Tail::open);
        }
    }

    /** Notes staged files to delete once the commit is finished. */
    void spend(List<String> files) {
        spent.addAll(files);
    }

    /** The last row that the store has in an array, which must not be empty. */
    Elements lastRow(StoredArray array) throws IOException {
        Elements row = array.newRows(1);
        Band.read(store, array, (length - 1) / array.bandLength())
                .decode((length - 1) / array.chunkLength())
                .copyTo(
                        (int) ((length - 1) % array.chunkLength()) * array.rowSize(),
                        row,
                        0,
                        array.rowSize());
        return row;
    }

    Plan finish() throws IOException {
        for (Tail tail : tails) {
            tail.finish(chunks, replacements, spent);
        }
        Map<String, JsonNode> changed = new TreeMap<>();
        if (!contents.exists()) {
            for (ArrayLayout.Coordinate coordinate : layout.coordinates()) {
                StoredArray array = coordinate.array(contents.location());
                Tail tail = new Tail(store, staging, names, array, 0);
                tail.append(coordinate.elements(array), 0, (int) array.length());
                tail.finish(replacements, replacements, spent);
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
}
