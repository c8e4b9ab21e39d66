package dev.featuresink.zarr.commit;

import dev.featuresink.zarr.staging.DroppedRows;
import dev.featuresink.zarr.staging.GridRow;
import dev.featuresink.zarr.staging.SortedRowsWriter;
import dev.featuresink.zarr.staging.Staging;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/**
 * Merges sorted sequences of grid rows, as {@link SortedRowsWriter} stages them. It reads at most
 * {@link #FAN_IN} sequences at once, and holds one segment of each in memory.
 */
final class SortedRowsMerger {
    private static final int FAN_IN = 16;

    /**
     * Takes the merged rows in order. If two rows have the same cell, the row of the earlier input
     * comes first.
     */
    interface Rows {
        void add(GridRow row) throws IOException;
    }

    private final Staging staging;
    private final Draft draft;
    private DroppedRows drops = DroppedRows.NONE;

    SortedRowsMerger(Staging staging, Draft draft) {
        this.staging = staging;
        this.draft = draft;
    }

    /** The rows that the writers of the merged inputs had dropped. */
    DroppedRows drops() {
        return drops;
    }

    void merge(List<String> inputs, Rows out) throws IOException {
        if (inputs.size() <= FAN_IN) {
            mergeAtOnce(inputs, out);
            return;
        }
        List<String> fewer = new ArrayList<>();
        for (int from = 0; from < inputs.size(); from += FAN_IN) {
            SortedRowsWriter merged = new SortedRowsWriter(staging, draft.newName());
            mergeAtOnce(inputs.subList(from, Math.min(inputs.size(), from + FAN_IN)), merged::add);
            fewer.add(merged.finish(DroppedRows.NONE).name());
        }
        merge(fewer, out);
    }

    private record Next(GridRow row, int rank, Cursor rest) {}

    private void mergeAtOnce(List<String> inputs, Rows out) throws IOException {
        PriorityQueue<Next> queue =
                new PriorityQueue<>(
                        Comparator.comparing(Next::row, GridRow.ORDER)
                                .thenComparingInt(Next::rank));
        for (int rank = 0; rank < inputs.size(); rank++) {
            new Cursor(inputs.get(rank)).offerNext(queue, rank);
        }
        while (!queue.isEmpty()) {
            Next next = queue.remove();
            out.add(next.row());
            next.rest().offerNext(queue, next.rank());
        }
    }

    private final class Cursor {
        private final String input;
        private ByteBuffer segment = ByteBuffer.allocate(0);
        private int segments;
        private boolean last;

        Cursor(String input) {
            this.input = input;
        }

        void offerNext(PriorityQueue<Next> queue, int rank) throws IOException {
            while (!segment.hasRemaining() && !last) {
                load(input + "." + segments++);
            }
            if (segment.hasRemaining()) {
                queue.add(new Next(GridRow.readFrom(segment), rank, this));
            }
        }

        private void load(String name) throws IOException {
            byte[] file = staging.read(name);
            int end = file.length - Integer.BYTES;
            segment = ByteBuffer.wrap(file);
            if (end < Integer.BYTES
                    || segment.getInt(end) != SortedRowsWriter.checksum(file)
                    || segment.getInt() != SortedRowsWriter.VERSION) {
                throw staging.lost(name);
            }
            last = segment.limit(end).get() == 1;
            drops = drops.plus(new DroppedRows(segment.getLong(), 0, segment.getLong()));
            draft.spend(List.of(name));
        }
    }
}
