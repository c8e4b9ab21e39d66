package dev.featuresink.zarr.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.protocol.WriterReport;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.zarr.commit.CommitRules;
import dev.featuresink.zarr.format.Elements;
import dev.featuresink.zarr.staging.Drops;
import dev.featuresink.zarr.staging.GridRow;
import dev.featuresink.zarr.staging.Plain;
import dev.featuresink.zarr.staging.RunWriter;
import dev.featuresink.zarr.staging.StoredArray;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.table.data.RowData;

/**
 * Stages a grid's rows as sorted runs. It keeps none past a barrier: the store holds those of
 * unsealed steps, so a failover or a new parallelism has nothing to hand on.
 */
final class GridWriter extends StagingWriter {
    private static final long MAX_RUN_BYTES = 32 << 20;
    private static final int ROW_OVERHEAD_BYTES = 64;

    private final GridOptions options;
    private final CommitRules rules;
    private final RowData.FieldGetter time;
    private final List<Elements> cell;
    private final Elements encodedTime;
    private final List<GridRow> rows = new ArrayList<>();
    private long bytes;
    private Drops drops = Drops.NONE;
    private long watermark = Long.MIN_VALUE;
    private long heldUntil;
    private long reportedHeldUntil = WriterReport.NOT_HELD;

    /** {@code inherited} is how long the rows are held that the sink takes over from another. */
    GridWriter(
            Binding binding,
            ObjectStore store,
            Supplier<String> stems,
            GridOptions options,
            CommitRules rules,
            long inherited) {
        super(binding, store, stems);
        this.options = options;
        this.rules = rules;
        heldUntil = inherited;
        String dimension = binding.layout().dimension();
        time =
                binding.columns().stream()
                        .filter(column -> column.name().equals(dimension))
                        .findFirst()
                        .orElseThrow()
                        .getter();
        cell =
                binding.arrays().stream()
                        .map(array -> Elements.allocate(array.metadata().type(), 1))
                        .toList();
        encodedTime =
                cell.get(
                        binding.arrays().stream()
                                .map(StoredArray::name)
                                .toList()
                                .indexOf(dimension));
    }

    @Override
    public void advance(long reached) {
        watermark = reached;
    }

    @Override
    public void write(RowData row) throws IOException {
        Object when = time.getFieldOrNull(row);
        if (when == null) {
            dropOffGrid(binding.layout().dimension() + "=null");
            return;
        }
        int place = 0;
        for (Axis axis : binding.axes()) {
            int index = axis.indexOf(row);
            if (index == Axis.OFF_GRID) {
                dropOffGrid(axis.describe(row));
                return;
            }
            place = place * axis.length() + index;
        }
        Instant step = Column.instantOf(when);
        long sealedAfter = step.plus(options.sealDelay()).toEpochMilli();
        if (sealedAfter < watermark) {
            dropLate(step);
            return;
        }
        binding.writers().forEach(column -> column.write(row, cell, 0));
        int size = 0;
        for (Elements element : cell) {
            size += Plain.size(element, 1);
        }
        ByteBuffer values = ByteBuffer.allocate(size);
        cell.forEach(element -> Plain.write(element, 1, values));
        rows.add(
                new GridRow(
                        StoredArray.orderOf(encodedTime, 0), sealedAfter, place, values.array()));
        heldUntil = Math.max(heldUntil, sealedAfter);
        bytes += size + ROW_OVERHEAD_BYTES;
        if (bytes >= Math.min(MAX_RUN_BYTES, rules.memory())) {
            flush();
        }
    }

    private void dropOffGrid(String coordinate) {
        if (!options.dropsOffGrid()) {
            throw new UnrecoverableException(
                    "A row has %s, which is not on the grid of %s. Correct it before the sink, or set 'grid.on-off-grid' to 'drop' to drop and count such rows."
                            .formatted(coordinate, binding.location()));
        }
        drops = drops.plus(Drops.OFF_GRID);
    }

    private void dropLate(Instant step) {
        if (!rules.dropsLate()) {
            throw new UnrecoverableException(
                    "A row for the time step %s of %s is late: the watermark is at %s. Delay the watermark, raise 'grid.seal-delay', or set 'grid.on-late' to 'drop' to drop and count such rows."
                            .formatted(step, binding.location(), Instant.ofEpochMilli(watermark)));
        }
        drops = drops.plus(Drops.LATE);
    }

    @Override
    boolean isEmpty() {
        return rows.isEmpty() && drops.equals(Drops.NONE);
    }

    @Override
    PendingFile stage(String stem) throws IOException {
        rows.sort(GridRow.ORDER);
        RunWriter run = new RunWriter(staging, stem + ".cells");
        for (GridRow row : rows) {
            run.add(row);
        }
        PendingFile file = run.finish(drops);
        rows.clear();
        bytes = 0;
        drops = Drops.NONE;
        return file;
    }

    @Override
    public List<PendingFile> finishFiles() throws IOException {
        reportedHeldUntil = heldUntil;
        heldUntil = WriterReport.NOT_HELD;
        return super.finishFiles();
    }

    @Override
    public long heldUntil() {
        return reportedHeldUntil;
    }
}
