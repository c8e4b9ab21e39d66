package dev.featuresink.lance.format;

import com.google.protobuf.ByteString;
import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * Keeps compacted rows in the indexes of a table with stable row ids, as Lance's own compaction
 * does. An index has the rows' ids, so its entries stay right. If it didn't cover the copies, Lance
 * 7 would find each row twice: in the index, and by a scan of the fragments that it lacks.
 */
@Internal
public final class IndexedCopies {
    /** Some other kinds hold addresses, even on such a table. */
    private static final Set<IndexSegment.Kind> OF_ROW_IDS =
            EnumSet.of(
                    IndexSegment.Kind.BTREE,
                    IndexSegment.Kind.BITMAP,
                    IndexSegment.Kind.FULL_TEXT,
                    IndexSegment.Kind.VECTOR);

    private IndexedCopies() {}

    /** Sorts fragments into those that may be merged, as the same index segments cover them. */
    public static Collection<List<FragmentInfo>> alike(
            Manifest version, List<FragmentInfo> fragments) throws IOException {
        if (!version.hasStableRowIds()) {
            return List.of(fragments);
        }
        List<IndexSegment> segments = version.indexSegments();
        Map<BitSet, List<FragmentInfo>> alike = new LinkedHashMap<>();
        for (FragmentInfo fragment : fragments) {
            BitSet covering = new BitSet();
            for (int i = 0; i < segments.size(); i++) {
                covering.set(
                        i,
                        OF_ROW_IDS.contains(segments.get(i).kind())
                                && segments.get(i).fragments().contains(fragment.id()));
            }
            alike.computeIfAbsent(covering, same -> new ArrayList<>()).add(fragment);
        }
        return alike.values();
    }

    /** The segments of the next version. Each covers the copies whose sources it all covered. */
    static List<LanceProtos.IndexSegment> afterMove(
            Manifest base, Manifest next, Map<String, long[]> predecessors) throws IOException {
        Map<Integer, RoaringBitmap> sourcesByCopy = new HashMap<>();
        RoaringBitmap present = new RoaringBitmap();
        for (FragmentInfo fragment : next.fragments()) {
            present.add(fragment.id());
            long[] addresses = predecessors.get(fragment.files().get(0));
            if (addresses != null) {
                RoaringBitmap sources = new RoaringBitmap();
                Arrays.stream(addresses)
                        .filter(address -> address != StableRowIds.NEW_ROW)
                        .forEach(address -> sources.add((int) (address >>> 32)));
                sourcesByCopy.put(fragment.id(), sources);
            }
        }
        List<LanceProtos.IndexSegment> result = new ArrayList<>();
        List<IndexSegment> segments = base.indexSegments();
        for (int i = 0; i < segments.size(); i++) {
            IndexSegment segment = segments.get(i);
            LanceProtos.IndexSegment message = base.indexMessages().get(i);
            RoaringBitmap gained = new RoaringBitmap();
            sourcesByCopy.forEach(
                    (copy, sources) -> {
                        if (OF_ROW_IDS.contains(segment.kind())
                                && segment.fragments().contains(sources)) {
                            gained.add(copy);
                        }
                    });
            if (gained.isEmpty()) {
                // Lance has dropped the segment if it covers nothing now.
                next.indexMessages().stream()
                        .filter(kept -> kept.getUuid().equals(message.getUuid()))
                        .forEach(result::add);
            } else {
                gained.or(RoaringBitmap.and(segment.fragments(), present));
                result.add(
                        message.toBuilder()
                                .setFragmentBitmap(
                                        ByteString.copyFrom(DeletionFileId.encode(gained)))
                                .build());
            }
        }
        return result;
    }
}
