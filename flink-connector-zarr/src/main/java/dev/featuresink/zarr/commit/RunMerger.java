package dev.featuresink.zarr.commit;

import dev.featuresink.zarr.staging.Drops;
import dev.featuresink.zarr.staging.GridRow;
import dev.featuresink.zarr.staging.RunWriter;
import dev.featuresink.zarr.staging.Staging;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** Merges sorted runs, with one file each of a bounded number of them in memory. */
final class RunMerger {
    private static final int FAN_IN = 16;

    /** Takes rows in their order. Of two for one cell, that of the earlier run comes first. */
    interface Rows {
        void add(GridRow row) throws IOException;
    }

    private final Staging staging;
    private final Draft draft;
    private Drops drops = Drops.NONE;

    RunMerger(Staging staging, Draft draft) {
        this.staging = staging;
        this.draft = draft;
    }

    /** What the writers of the merged runs had dropped. */
    Drops drops() {
        return drops;
    }

    void merge(List<String> runs, Rows out) throws IOException {
        if (runs.size() <= FAN_IN) {
            mergeAtOnce(runs, out);
            return;
        }
        List<String> fewer = new ArrayList<>();
        for (int from = 0; from < runs.size(); from += FAN_IN) {
            RunWriter merged = new RunWriter(staging, draft.newName());
            mergeAtOnce(runs.subList(from, Math.min(runs.size(), from + FAN_IN)), merged::add);
            fewer.add(merged.finish(Drops.NONE).name());
        }
        merge(fewer, out);
    }

    private record Next(GridRow row, int rank, Cursor rest) {}

    private void mergeAtOnce(List<String> runs, Rows out) throws IOException {
        PriorityQueue<Next> queue =
                new PriorityQueue<>(
                        Comparator.comparing(Next::row, GridRow.ORDER)
                                .thenComparingInt(Next::rank));
        for (int rank = 0; rank < runs.size(); rank++) {
            new Cursor(runs.get(rank)).offerNext(queue, rank);
        }
        while (!queue.isEmpty()) {
            Next next = queue.remove();
            out.add(next.row());
            next.rest().offerNext(queue, next.rank());
        }
    }

    private final class Cursor {
        private final String run;
        private ByteBuffer segment = ByteBuffer.allocate(0);
        private int segments;
        private boolean last;

        Cursor(String run) {
            this.run = run;
        }

        void offerNext(PriorityQueue<Next> queue, int rank) throws IOException {
            while (!segment.hasRemaining() && !last) {
                load(run + "." + segments++);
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
                    || segment.getInt(end) != RunWriter.checksum(file)
                    || segment.getInt() != RunWriter.VERSION) {
                throw staging.lost(name);
            }
            last = segment.limit(end).get() == 1;
            drops = drops.plus(new Drops(segment.getLong(), 0, segment.getLong()));
            draft.spend(List.of(name));
        }
    }
}
