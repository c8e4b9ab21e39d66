package dev.featuresink.lance.sink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * Holds back the changes of keys that change often, so that only the last one is written.
 *
 * <p>Most keys change once in a checkpoint, and should not pay for a copy. So a change passes
 * straight through, and only its key's hash is noted in a small table. A key that finds its hash
 * there is hot, and is held until the barrier or until the memory is used up.
 */
final class HotKeys {
    private static final int SLOT_BITS = 18;
    private static final int SLOTS = 1 << SLOT_BITS;

    /** About what the heap spends on a row beyond its values. */
    private static final int BYTES_PER_FIELD = 48;

    private final KeyHash keys;
    private final RowDataSerializer copier;
    private final long mostBytes;
    private final Output output;
    private final int[] hashes = new int[SLOTS];
    private final @Nullable Held[] held = new Held[SLOTS];
    private final List<Held> inOrder = new ArrayList<>();
    private final SplittableRandom random = new SplittableRandom(0);
    private long bytes;

    /** Where the changes go. */
    interface Output {
        /** Refuses a change that {@link #write} would refuse, and returns its size otherwise. */
        long check(RowData change) throws IOException;

        void write(RowData change) throws IOException;
    }

    private static final class Held {
        RowData change;
        long bytes;

        Held(RowData change) {
            this.change = change;
        }
    }

    HotKeys(PrimaryKey key, long mostBytes, Output output) {
        keys = new KeyHash(key.rowType(), key.positions());
        // A delete needs only its key, even where other columns are NOT NULL.
        copier =
                new RowDataSerializer(
                        key.rowType().getChildren().stream()
                                .map(type -> type.copy(true))
                                .toArray(LogicalType[]::new));
        this.mostBytes = mostBytes;
        this.output = output;
    }

    void write(RowData change) throws IOException {
        // It is never 0, which marks an empty slot.
        int hash = keys.of(change) * 0x9E3779B9 | 1;
        int slot = hash >>> (Integer.SIZE - SLOT_BITS);
        while (hashes[slot] != hash && !inOrder.isEmpty() && held[slot] != null) {
            slot = (slot + 1) % SLOTS;
        }
        if (hashes[slot] == hash) {
            hold(slot, change);
        } else {
            output.write(change);
            // By chance, or two hot keys of one slot could push each other out for ever.
            if (hashes[slot] == 0 || random.nextBoolean()) {
                hashes[slot] = hash;
            }
        }
    }

    private void hold(int slot, RowData change) throws IOException {
        long size = output.check(change) + (long) BYTES_PER_FIELD * change.getArity();
        Held before = held[slot];
        if (before != null && !keys.isSameKey(before.change, change)) {
            // Lance may store both keys as one, so their order must stay.
            output.write(before.change);
        }
        if (before == null) {
            before = new Held(copier.copy(change));
            held[slot] = before;
            inOrder.add(before);
        } else {
            before.change = copier.copy(change);
        }
        bytes += size - before.bytes;
        before.bytes = size;
        if (bytes > mostBytes || inOrder.size() > SLOTS / 2) {
            release();
        }
    }

    /** Writes all that is held, and forgets which keys are hot. */
    void release() throws IOException {
        for (Held each : inOrder) {
            output.write(each.change);
        }
        inOrder.clear();
        Arrays.fill(held, null);
        Arrays.fill(hashes, 0);
        bytes = 0;
    }
}
