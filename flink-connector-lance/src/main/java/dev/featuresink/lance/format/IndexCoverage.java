package dev.featuresink.lance.format;

import dev.featuresink.lance.format.Manifest.FragmentInfo;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.roaringbitmap.RoaringBitmap;

/**
 * The fragments of a version that an index covers, and those that it doesn't. Fragments without a
 * live row are left out.
 *
 * @param segments empty if there is no such index
 */
@Internal
public record IndexCoverage(
        List<IndexSegment> segments, List<FragmentInfo> covered, List<FragmentInfo> uncovered) {

    public static IndexCoverage of(String index, Manifest version) throws IOException {
        List<IndexSegment> segments =
                version.indexSegments().stream()
                        .filter(segment -> segment.name().equals(index))
                        .toList();
        RoaringBitmap ids =
                RoaringBitmap.or(segments.stream().map(IndexSegment::fragments).iterator());
        Map<Boolean, List<FragmentInfo>> parts =
                version.fragments().stream()
                        .filter(fragment -> fragment.liveRows() > 0)
                        .collect(
                                Collectors.partitioningBy(fragment -> ids.contains(fragment.id())));
        return new IndexCoverage(
                segments,
                parts.getOrDefault(true, List.of()),
                parts.getOrDefault(false, List.of()));
    }

    public long coveredRows() {
        return liveRowsOf(covered);
    }

    public long uncoveredRows() {
        return liveRowsOf(uncovered);
    }

    public static long liveRowsOf(List<FragmentInfo> fragments) {
        return fragments.stream().mapToLong(FragmentInfo::liveRows).sum();
    }

    public static List<Integer> idsOf(List<FragmentInfo> fragments) {
        return fragments.stream().map(FragmentInfo::id).sorted().toList();
    }
}
