package dev.featuresink.lance.upsert;

/** A row as one long: the number of its file or fragment, and then its position there. */
final class RowAddress {
    /** Stands for a change that has no row, or for a key that has none. It names no file. */
    static final long NONE = (1L << 62) - 1;

    private RowAddress() {}

    static long of(int file, long position) {
        return (long) file << 32 | position;
    }

    static int fileOf(long address) {
        return (int) (address >>> 32);
    }

    static int positionOf(long address) {
        return (int) address;
    }
}
