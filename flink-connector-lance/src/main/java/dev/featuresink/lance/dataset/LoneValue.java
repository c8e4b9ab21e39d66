package dev.featuresink.lance.dataset;

import org.apache.arrow.vector.FieldVector;

/**
 * Watches a leaf of strings or bytes for a large value with many nulls around it.
 *
 * <p>Format 2.2 stores a page with one distinct value as a constant. The readers of Lance 7 and of
 * LanceDB 0.40 copy the constant for each null too, so that a scan takes gigabytes or fails.
 */
final class LoneValue {
    /** The copies of a smaller value take no more room than ordinary data. */
    static final int SMALLEST_BYTES = 256;

    private static final long MOST_BYTES_FOR_NULLS = 32 << 20;
    private static final int SAMPLES = 16;

    /** The size of the latest value. It is 0 for a small one, and -1 before the first. */
    private long bytes = -1;

    private long fingerprint;

    /** The nulls since the last value that differs from the latest. */
    private long nullsAround;

    private long nullsAfter;
    private boolean hasTwoValues;
    private boolean amongNulls;

    void addNull() {
        nullsAround++;
        nullsAfter++;
        amongNulls |= bytes * nullsAround > MOST_BYTES_FOR_NULLS;
    }

    void addSmallValue() {
        add(0, 0);
    }

    void addValue(FieldVector leaf, int index) {
        int start = BatchSlice.offset(leaf, index);
        long size = (long) BatchSlice.offset(leaf, index + 1) - start;
        if (size < SMALLEST_BYTES) {
            addSmallValue();
            return;
        }
        // To take two values for the same is only cautious, so samples will do.
        long samples = 0;
        for (int i = 0; i <= SAMPLES; i++) {
            long at = start + (size - Long.BYTES) * i / SAMPLES;
            samples = samples * 31 + leaf.getDataBuffer().getLong(at);
        }
        add(size, samples);
    }

    private void add(long size, long samples) {
        if (size != bytes || samples != fingerprint) {
            hasTwoValues |= hasValue();
            nullsAround = nullsAfter;
            bytes = size;
            fingerprint = samples;
        }
        nullsAfter = 0;
        amongNulls |= bytes * nullsAround > MOST_BYTES_FOR_NULLS;
    }

    boolean hasValue() {
        return bytes >= 0;
    }

    /** Whether some part of the slots, as a page, would swell in a reader. */
    boolean swellsInSomePage() {
        return amongNulls;
    }

    /** Whether a page of all the slots would. */
    boolean swells() {
        return amongNulls && !hasTwoValues;
    }
}
