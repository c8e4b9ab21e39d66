package dev.featuresink.zarr.format;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.storage.FileTooLargeException;
import dev.featuresink.common.storage.ObjectStore;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Reads the chunks of one array; those of a shard by range. For one thread at a time. */
@Internal
public final class ChunkReader {
    private final ObjectStore store;
    private final ArrayMetadata array;
    private final CodecChain files;
    private final @Nullable Sharding sharding;
    private final Listener listener;
    private final boolean growing;
    private final Map<String, Optional<byte[]>> fetched = new HashMap<>();
    private String indexedShard = "";
    private @Nullable Long shardSize;
    private Sharding.@Nullable Index index;

    /** Hears of each chunk that was read. A missing one has no bytes. */
    @Internal
    public interface Listener {
        void chunkRead(long storedBytes, long decodedBytes);
    }

    /** In a {@code growing} store, an append may replace a shard between two reads of it. */
    public ChunkReader(ObjectStore store, ArrayMetadata array, Listener listener, boolean growing) {
        this.growing = growing;
        this.store = store;
        this.array = array;
        this.files = array.codecs();
        this.sharding = files.sharding();
        this.listener = listener;
    }

    /** The shape of what {@link #read} returns. It checks that the array can be read at all. */
    public static int[] chunkShapeOf(ArrayMetadata array) {
        array.chunkKey();
        array.fillValue();
        Sharding sharding = array.codecs().sharding();
        return sharding == null ? array.chunkShape() : sharding.chunkShape.clone();
    }

    /**
     * Fetches the chunks that {@link #read} will soon be asked for, all together. It leaves those
     * of shards alone.
     */
    public void prefetch(List<long[]> positions) throws IOException {
        fetched.clear();
        if (sharding == null) {
            List<String> keys = positions.stream().map(array::chunkKey).distinct().toList();
            List<Optional<byte[]>> contents = store.inParallel(keys, key -> fetch(key, 0));
            IntStream.range(0, keys.size()).forEach(i -> fetched.put(keys.get(i), contents.get(i)));
        }
    }

    /** The full chunk at a position in the grid of chunks; the fill value if it is missing. */
    public Elements read(long... position) throws IOException {
        CodecChain codecs = sharding == null ? files : sharding.chunkCodecs;
        long[] file = position.clone();
        int number = 0;
        for (int i = 0; sharding != null && i < file.length; i++) {
            int perShard = sharding.chunksPerShard[i];
            number = number * perShard + (int) (position[i] % perShard);
            file[i] /= perShard;
        }
        String key = array.chunkKey(file);
        Optional<byte[]> stored =
                fetched.containsKey(key) ? requireNonNull(fetched.remove(key)) : fetch(key, number);
        if (stored.isEmpty()) {
            listener.chunkRead(0, 0);
            return array.fillValue().repeat(codecs.count());
        }
        Elements chunk = codecs.decode(stored.get(), key);
        listener.chunkRead(stored.get().length, chunk.sizeInBytes());
        return chunk;
    }

    private Optional<byte[]> fetch(String key, int numberInShard) throws IOException {
        try {
            return sharding == null
                    ? store.readAtMost(key, ArrayMetadata.MAX_CHUNK_BYTES)
                    : readFromShard(sharding, key, numberInShard);
        } catch (FileTooLargeException e) {
            throw array.error("its chunk " + e.getMessage());
        } catch (IOException e) {
            throw new IOException("Can't read chunk %s of %s: %s".formatted(key, array, e), e);
        }
    }

    /** Forgets the index of the last shard, which an append may have rewritten since. */
    public void refresh() {
        indexedShard = "";
    }

    private Optional<byte[]> readFromShard(Sharding layout, String key, int number)
            throws IOException {
        while (true) {
            try {
                Optional<byte[]> chunk = readByIndex(layout, key, number);
                if (!wasReplaced(key)) {
                    return chunk;
                }
            } catch (IOException | UnrecoverableException e) {
                if (!wasReplaced(key)) {
                    throw e;
                }
            }
            refresh();
        }
    }

    /** An append adds to a shard, so its size tells. */
    private boolean wasReplaced(String key) throws IOException {
        return growing && !Objects.equals(store.sizes(List.of(key)).get(key), shardSize);
    }

    private Optional<byte[]> readByIndex(Sharding layout, String key, int number)
            throws IOException {
        if (!key.equals(indexedShard)) {
            Long size = store.sizes(List.of(key)).get(key);
            refresh();
            shardSize = size;
            index = null;
            if (size != null) {
                long offset = files.naming(key, () -> layout.indexOffset(size));
                byte[] encoded = range(key, offset, layout.indexSize);
                index = files.naming(key, () -> layout.index(encoded, size));
            }
            indexedShard = key;
        }
        Optional<Sharding.Extent> extent =
                files.naming(
                        key, () -> Optional.ofNullable(index).map(found -> found.find(number)));
        return extent.isEmpty()
                ? Optional.empty()
                : Optional.of(range(key, extent.get().offset(), extent.get().length()));
    }

    private byte[] range(String key, long offset, int length) throws IOException {
        return store.readRange(key, offset, length)
                .orElseThrow(() -> new IOException("the shard was deleted while it was read"));
    }
}
