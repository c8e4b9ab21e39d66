package dev.featuresink.lance.dataset;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/**
 * A row that a full-text search has found.
 *
 * @param address its fragment's id, and then its position
 */
@Internal
public record TextHit(long address, float score) {
    public static final Comparator<TextHit> BEST_FIRST =
            Comparator.comparingDouble(TextHit::score)
                    .reversed()
                    .thenComparingLong(TextHit::address);

    /** The rows that both lists have, each with the sum of its two scores. */
    static List<TextHit> inBoth(List<TextHit> some, List<TextHit> others) {
        Map<Long, Float> scores =
                some.stream().collect(Collectors.toMap(TextHit::address, TextHit::score));
        List<TextHit> both = new ArrayList<>();
        for (TextHit hit : others) {
            Float score = scores.get(hit.address());
            if (score != null) {
                both.add(new TextHit(hit.address(), score + hit.score()));
            }
        }
        return both;
    }
}
