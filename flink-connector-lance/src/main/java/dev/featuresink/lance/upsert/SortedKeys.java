package dev.featuresink.lance.upsert;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A fixed set of keys, each with a number, in the order of their hashes. A large one lies in a
 * mapped temporary file, so the operating system decides how much of it is in memory.
 */
final class SortedKeys implements Closeable {
    private static final int MOST_HEAP_BYTES = 1 << 18;

    private final int size;

    /** For each key its hash and its index; then their numbers, their ends, and their bytes. */
    private final ByteBuffer data;

    private final @Nullable FileChannel file;

    /** Takes a key and its number. */
    interface Visitor {
        void visit(Key key, long number) throws IOException;
    }

    private SortedKeys(int size, ByteBuffer data, @Nullable FileChannel file) {
        this.size = size;
        this.data = data.order(ByteOrder.nativeOrder());
        this.file = file;
    }

    /**
     * {@code entries} are sorted, and the other arrays are by the index in an entry's lower half.
     */
    static SortedKeys of(int size, long[] entries, long[] numbers, int[] ends, byte[] keys) {
        int keyBytes = size == 0 ? 0 : ends[size - 1];
        ByteBuffer data = ByteBuffer.allocate(20 * size + keyBytes).order(ByteOrder.nativeOrder());
        data.asLongBuffer().put(entries, 0, size).put(numbers, 0, size);
        data.position(16 * size).asIntBuffer().put(ends, 0, size);
        return new SortedKeys(size, data.put(20 * size, keys, 0, keyBytes).clear(), null);
    }

    /** The same keys, off the heap unless they are few. */
    SortedKeys spilled() throws IOException {
        if (data.capacity() <= MOST_HEAP_BYTES) {
            return this;
        }
        FileChannel channel =
                FileChannel.open(
                        Files.createTempFile("lance-keys", null),
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.DELETE_ON_CLOSE);
        try {
            // Written, not mapped and filled: a full disk is then an exception.
            // In steps, as the JDK keeps a native buffer of a write's size.
            for (int done = 0; done < data.capacity(); ) {
                done +=
                        channel.write(
                                data.slice(
                                        done, Math.min(MOST_HEAP_BYTES, data.capacity() - done)));
            }
            return new SortedKeys(
                    size, channel.map(FileChannel.MapMode.READ_ONLY, 0, data.capacity()), channel);
        } catch (IOException e) {
            channel.close();
            throw new IOException(
                    "Can't keep a table's keys in "
                            + System.getProperty("java.io.tmpdir")
                            + ". Make room there.",
                    e);
        }
    }

    int size() {
        return size;
    }

    int bytes() {
        return data.capacity();
    }

    private int hashAt(int place) {
        return (int) (data.getLong(8 * place) >> 32);
    }

    private int indexAt(int place) {
        return (int) data.getLong(8 * place);
    }

    private long numberOf(int index) {
        return data.getLong(8 * (size + index));
    }

    private int endOf(int index) {
        return 20 * size + (index < 0 ? 0 : data.getInt(16 * size + 4 * index));
    }

    private ByteBuffer keyOf(int index) {
        return data.slice(endOf(index - 1), endOf(index) - endOf(index - 1));
    }

    void forEach(Visitor visitor) throws IOException {
        Key key = new Key();
        for (int index = 0; index < size; index++) {
            key.copy(data, endOf(index - 1), endOf(index) - endOf(index - 1));
            visitor.visit(key, numberOf(index));
        }
    }

    /** Gives the number of each key that was added again later. */
    void forEachRepeated(LongConsumer action) {
        for (int place = 0; place < size; place++) {
            for (int later = place + 1; later < size && hashAt(later) == hashAt(place); later++) {
                if (keyOf(indexAt(later)).equals(keyOf(indexAt(place)))) {
                    action.accept(numberOf(indexAt(place)));
                    break;
                }
            }
        }
    }

    /**
     * Gives the number of each key that is in another set too. The time grows with the smaller set.
     */
    void forEachIn(SortedKeys other, LongConsumer action) {
        int theirs = 0;
        for (int ours = 0; ours < size; ) {
            theirs = other.firstFrom(hashAt(ours), theirs);
            if (theirs == other.size) {
                return;
            }
            if (other.hashAt(theirs) > hashAt(ours)) {
                ours = firstFrom(other.hashAt(theirs), ours);
                continue;
            }
            for (int place = theirs;
                    place < other.size && other.hashAt(place) == hashAt(ours);
                    place++) {
                if (other.keyOf(other.indexAt(place)).equals(keyOf(indexAt(ours)))) {
                    action.accept(numberOf(indexAt(ours)));
                    break;
                }
            }
            ours++;
        }
    }

    /** The first place at or after {@code from} whose hash is not below this one. */
    private int firstFrom(int hash, int from) {
        int low = from;
        int high = from;
        for (int step = 1; high < size && hashAt(high) < hash; step *= 2) {
            low = high + 1;
            high = Math.min(size, high + step);
        }
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (hashAt(middle) < hash) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /**
     * Java can't unmap a file, so it is emptied to free its space. The set must not be used again.
     */
    @Override
    public void close() throws IOException {
        if (file != null && file.isOpen()) {
            try (file) {
                file.truncate(0);
            }
        }
    }
}
