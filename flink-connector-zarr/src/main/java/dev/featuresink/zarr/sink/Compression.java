package dev.featuresink.zarr.sink;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.zarr.format.ArrayMetadata;
import dev.featuresink.zarr.format.ElementType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The compressors of a new store. */
@Internal
public enum Compression {
    ZSTD(1, 22),
    BLOSC(5, 9),
    NONE(0, 0);

    private final int defaultLevel;
    private final int maxLevel;

    Compression(int defaultLevel, int maxLevel) {
        this.defaultLevel = defaultLevel;
        this.maxLevel = maxLevel;
    }

    /** The codecs of an array, spelt as zarr-python spells them. */
    ArrayNode codecs(ElementType type, @Nullable Integer chosenLevel) {
        int level = chosenLevel == null ? defaultLevel : chosenLevel;
        if (level > maxLevel) {
            throw new UnrecoverableException(
                    "Option 'compression.level' is %d, but the compression '%s' goes up to %d."
                            .formatted(level, this, maxLevel));
        }
        ArrayNode codecs = JsonNodeFactory.instance.arrayNode();
        ObjectNode first =
                codecs.addObject().put("name", type.hasFixedSize() ? "bytes" : "vlen-utf8");
        if (type.size() > 1) {
            first.putObject("configuration").put("endian", "little");
        } else if (!type.hasFixedSize()) {
            first.putObject("configuration");
        }
        if (this == ZSTD) {
            codecs.addObject()
                    .put("name", "zstd")
                    .putObject("configuration")
                    .put("level", level)
                    .put("checksum", false);
        } else if (this == BLOSC) {
            codecs.addObject()
                    .put("name", "blosc")
                    .putObject("configuration")
                    .put("typesize", Math.max(1, type.size()))
                    .put("cname", "lz4")
                    .put("clevel", level)
                    .put("shuffle", "shuffle")
                    .put("blocksize", 0);
        }
        return codecs;
    }

    /** Whether an array uses this compressor. */
    boolean isOf(ArrayMetadata array) {
        List<String> names = new ArrayList<>(array.codecNames());
        // A shard nests the codecs of its chunks.
        array.json()
                .at("/codecs/0/configuration/codecs")
                .forEach(codec -> names.add(codec.path("name").asText()));
        return this == NONE
                ? Collections.disjoint(names, List.of("zstd", "blosc", "gzip"))
                : names.contains(toString());
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
