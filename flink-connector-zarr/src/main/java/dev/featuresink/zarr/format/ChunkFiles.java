package dev.featuresink.zarr.format;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** How an array's files hold its encoded chunks: one each, or many as a shard. */
@Internal
public final class ChunkFiles {
    private final ArrayMetadata array;
    private final CodecChain codecs;
    private final @Nullable Sharding sharding;

    public ChunkFiles(ArrayMetadata array) {
        this.array = array;
        codecs = array.codecs();
        sharding = codecs.sharding();
    }

    public boolean areShards() {
        return sharding != null;
    }

    /** The shape of a chunk, which in a shard is less than the file's. */
    public int[] chunkShape() {
        return sharding == null ? array.chunkShape() : sharding.chunkShape.clone();
    }

    /** The codecs of a chunk. */
    public CodecChain chunkCodecs() {
        return sharding == null ? codecs : sharding.chunkCodecs;
    }

    /** A file's encoded chunks, by their number in C order. {@code key} names it in an error. */
    public SortedMap<Integer, byte[]> split(byte[] file, String key) {
        Sharding shards = sharding;
        return shards == null
                ? new TreeMap<>(Map.of(0, file))
                : codecs.naming(key, () -> shards.split(file));
    }

    /** Makes a file of encoded chunks. Those that it lacks read as the fill value. */
    public byte[] join(SortedMap<Integer, byte[]> chunks) {
        Sharding shards = sharding;
        return shards == null
                ? requireNonNull(chunks.get(0))
                : array.parse(() -> shards.join(chunks));
    }
}
