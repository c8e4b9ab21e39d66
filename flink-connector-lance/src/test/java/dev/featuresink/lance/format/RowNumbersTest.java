package dev.featuresink.lance.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** {@code StableRowIdsTest} has Lance read and write the same encodings. */
class RowNumbersTest {
    private static long[] all(RowNumbers numbers, int rows) {
        return IntStream.range(0, rows).mapToLong(numbers::at).toArray();
    }

    @Test
    void anyNumbersReadBack() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 300; round++) {
            LongStream.Builder all = LongStream.builder();
            for (int stretches = 1 + random.nextInt(4); stretches > 0; stretches--) {
                long next = random.nextLong(1L << 10 * (1 + random.nextInt(4)));
                int step = 1 << random.nextInt(3) * 3;
                for (int count = 1 + random.nextInt(600); count > 0; count--) {
                    all.add(next);
                    next += 1 + random.nextInt(step);
                }
            }
            long[] ids = all.build().toArray();
            long[] versions = LongStream.of(ids).map(id -> id / 50).toArray();

            assertThat(all(RowNumbers.ids(RowNumberEncoding.ofIds(ids), ids.length), ids.length))
                    .isEqualTo(ids);
            assertThat(
                            all(
                                    RowNumbers.versions(
                                            RowNumberEncoding.ofVersions(versions), ids.length),
                                    ids.length))
                    .isEqualTo(versions);
        }
    }

    @Test
    void idsWithGapsTakeABitEach() {
        long[] ids = LongStream.range(0, 80_000).filter(id -> id % 4 != 1).toArray();

        assertThat(RowNumberEncoding.ofIds(ids).size()).isLessThan(10_100);
    }

    @Test
    void tooFewIdsAreAnError() {
        assertThatThrownBy(() -> RowNumbers.ids(RowNumberEncoding.ofIds(new long[] {4, 2}), 3))
                .hasMessageContaining("2 of them for 3 rows");
    }
}
