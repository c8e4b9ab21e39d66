package dev.featuresink.lance.upsert;

import java.io.IOException;
import java.util.Arrays;

/** Cuts any number of keys into sets of a bounded size. */
final class SortedKeysBuilder {
    static final int MOST_BYTES = 16 << 20;

    private final long seed;
    private final int mostBytes;
    private final Receiver receiver;
    private long[] entries = new long[256];
    private long[] numbers = new long[256];
    private int[] ends = new int[256];
    private byte[] keys = new byte[2048];
    private int size;
    private int keyBytes;

    /** Takes each set, which is still on the heap. */
    interface Receiver {
        void accept(SortedKeys set) throws IOException;
    }

    /** Runs can be compared if they have the same seed. */
    SortedKeysBuilder(long seed, int mostBytes, Receiver receiver) {
        this.seed = seed;
        this.mostBytes = mostBytes;
        this.receiver = receiver;
    }

    void add(Key key, long number) throws IOException {
        if (size == entries.length) {
            entries = Arrays.copyOf(entries, size * 3 / 2);
            numbers = Arrays.copyOf(numbers, entries.length);
            ends = Arrays.copyOf(ends, entries.length);
        }
        if (keyBytes + key.length() > keys.length) {
            keys = Arrays.copyOf(keys, (keyBytes + key.length()) / 2 * 3 + 2);
        }
        System.arraycopy(key.array(), 0, keys, keyBytes, key.length());
        keyBytes += key.length();
        entries[size] = (long) key.hash(seed) << 32 | size;
        numbers[size] = number;
        ends[size++] = keyBytes;
        if (20L * size + keyBytes >= mostBytes) {
            flush();
        }
    }

    void flush() throws IOException {
        if (size > 0) {
            Arrays.sort(entries, 0, size);
            SortedKeys set = SortedKeys.of(size, entries, numbers, ends, keys);
            size = 0;
            keyBytes = 0;
            receiver.accept(set);
        }
    }
}
