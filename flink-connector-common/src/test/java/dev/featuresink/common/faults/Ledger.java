package dev.featuresink.common.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Notes, apart from the sink, which barrier each row came after, and so can tell whether a version
 * is a whole number of checkpoints. Ids are in streams of a million, each with its own checkpoints.
 */
public final class Ledger {
    public static final long STREAM = 1_000_000;

    private final Map<Long, Long> lastBarrierBefore = new ConcurrentHashMap<>();

    /** The ids from one number up to, not including, another. */
    public static List<Long> ids(long from, long to) {
        return LongStream.range(from, to).boxed().toList();
    }

    @SafeVarargs
    public static List<Long> all(List<Long>... parts) {
        return Stream.of(parts).flatMap(List::stream).toList();
    }

    /** A replayed row is noted again, and the last note counts. */
    public void note(long id, long lastBarrier) {
        lastBarrierBefore.put(id, lastBarrier);
    }

    /**
     * Checks that the last version holds exactly the expected rows, and every version whole
     * checkpoints of those and of the rows that the table rightly held before.
     */
    void check(List<List<Long>> history, List<Long> expected, List<Long> former) {
        List<Long> last = history.isEmpty() ? List.of() : history.get(history.size() - 1);
        assertThat(last.stream().sorted().toList())
                .as("the table's rows")
                .isEqualTo(expected.stream().sorted().toList());
        Set<Long> rightful = new HashSet<>(all(expected, former));
        Map<Long, List<Long>> streams =
                rightful.stream().collect(Collectors.groupingBy(id -> id / STREAM));
        for (List<Long> version : history) {
            Set<Long> present = new HashSet<>(version);
            assertThat(present.size()).as("distinct rows of a version").isEqualTo(version.size());
            assertThat(version.stream().filter(id -> !rightful.contains(id)))
                    .as("rows of no completed checkpoint")
                    .isEmpty();
            for (List<Long> stream : streams.values()) {
                long newestIn =
                        stream.stream()
                                .filter(present::contains)
                                .mapToLong(this::barrier)
                                .max()
                                .orElse(-1);
                assertThat(
                                stream.stream()
                                        .filter(
                                                id ->
                                                        !present.contains(id)
                                                                && barrier(id) <= newestIn))
                        .as("rows missing from a version that has others of their checkpoint")
                        .isEmpty();
            }
        }
    }

    private long barrier(long id) {
        return lastBarrierBefore.getOrDefault(id, 0L);
    }
}
