package dev.featuresink.lance.format;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * One part of an index, as a manifest lists it. The parts of an index share its name.
 *
 * @param fields the ids of the indexed fields
 * @param fragments the fragments that it covers, which may include some that are gone
 * @param builtFrom the version of the table that it was built from or last extended from
 */
@Internal
public record IndexSegment(
        String name, Kind kind, List<Integer> fields, RoaringBitmap fragments, long builtFrom) {
    /** The kinds that the connector tells apart. */
    @Internal
    public enum Kind {
        BTREE,
        BITMAP,
        FULL_TEXT,
        VECTOR,

        /** One that Lance 7 knows, but that queries do not rely on. */
        OTHER,

        /** One of a newer Lance, or of a plugin. */
        UNKNOWN;

        /** From the type of the index's details, whose package differs between Lance's releases. */
        static Kind of(String typeUrl) {
            return switch (typeUrl.substring(typeUrl.lastIndexOf('.') + 1)) {
                case "BTreeIndexDetails" -> BTREE;
                case "BitmapIndexDetails" -> BITMAP;
                case "InvertedIndexDetails" -> FULL_TEXT;
                case "VectorIndexDetails" -> VECTOR;
                // An early writer's index has no details.
                case "",
                        "LabelListIndexDetails",
                        "NGramIndexDetails",
                        "ZoneMapIndexDetails",
                        "BloomFilterIndexDetails",
                        "JsonIndexDetails",
                        "RTreeIndexDetails" ->
                        OTHER;
                default -> UNKNOWN;
            };
        }
    }

    /** Lance keeps some bookkeeping as indexes. */
    public boolean isBookkeeping() {
        return name.startsWith("__");
    }

    /** Whether it records a compaction that left the other indexes with the old row addresses. */
    public boolean isDeferredRemap() {
        return name.equals("__lance_frag_reuse");
    }
}
