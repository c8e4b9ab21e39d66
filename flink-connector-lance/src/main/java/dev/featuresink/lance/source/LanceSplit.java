package dev.featuresink.lance.source;

import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/**
 * Some fragments of one version of a table. The split of a COUNT(*) lists no fragments.
 *
 * @param madeAt the version's commit time. A recreated table reuses version numbers, but not times
 * @param fragments in ascending order
 * @param nextAddress rows before this address (a fragment's id, then a position) have been emitted
 * @param fileBytesPerRow the largest average row size among the fragments, which sizes the batches
 */
@Internal
public record LanceSplit(
        long version,
        String madeAt,
        List<Integer> fragments,
        long nextAddress,
        long fileBytesPerRow)
        implements SourceSplit {
    private static final int MOST_FRAGMENTS = 64;
    private static final long SMALL_BYTES = 8 << 20;
    private static final int SPLITS_WANTED = 32;

    /** Makes a split for each fragment. If there are many fragments, small ones share a split. */
    static List<LanceSplit> of(Manifest version, List<Manifest.FragmentInfo> fragments)
            throws IOException {
        String madeAt = version.time().toString();
        int most = Math.min(MOST_FRAGMENTS, fragments.size() / SPLITS_WANTED);
        List<LanceSplit> splits = new ArrayList<>();
        List<Manifest.FragmentInfo> group = new ArrayList<>();
        for (Iterator<Manifest.FragmentInfo> all =
                        fragments.stream()
                                .sorted(Comparator.comparingInt(Manifest.FragmentInfo::id))
                                .iterator();
                all.hasNext(); ) {
            group.add(all.next());
            if (!all.hasNext()
                    || group.size() >= most
                    || group.stream().mapToLong(Manifest.FragmentInfo::bytes).sum()
                            >= SMALL_BYTES) {
                splits.add(
                        new LanceSplit(
                                version.version(),
                                madeAt,
                                group.stream().map(Manifest.FragmentInfo::id).toList(),
                                0,
                                group.stream()
                                        .mapToLong(one -> one.bytes() / Math.max(1, one.rows()))
                                        .max()
                                        .orElseThrow()));
                group.clear();
            }
        }
        return splits;
    }

    @Override
    public String splitId() {
        return version + "/" + (fragments.isEmpty() ? "count" : fragments.get(0));
    }

    LanceSplit resumeAt(long address) {
        return new LanceSplit(version, madeAt, fragments, address, fileBytesPerRow);
    }
}
