package dev.featuresink.zarr.source;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.source.RowBatch;
import dev.featuresink.zarr.model.Table;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * The partial aggregates of one split. Its groups are numbered in row-major order along the keys'
 * dimensions, so the rows of a stretch all lie in one group, or in consecutive groups.
 */
final class SplitGroups {
    private final Grouping grouping;
    private final TileRows rows;
    private final List<Ranges> box;
    private final List<List<@Nullable Object>> keyValues;
    private final int[] keyAxes;

    /** For each dimension, how far apart the groups of neighbouring positions are, or 0. */
    private final int[] strides;

    /** For each key and each range of its side, how many positions the earlier ranges have. */
    private final long[][] positionsBefore;

    private final int count;
    private final Map<Grouping.Call, Accumulator> accumulators = new LinkedHashMap<>();

    /** {@code keyValues} has each key's values at the positions of the box. */
    SplitGroups(
            Table table,
            Grouping grouping,
            TileRows rows,
            List<Ranges> box,
            List<List<@Nullable Object>> keyValues) {
        this.grouping = grouping;
        this.rows = rows;
        this.box = box;
        this.keyValues = keyValues;

        List<Integer> axes = grouping.axesIn(table);
        keyAxes = axes.stream().mapToInt(Integer::intValue).toArray();
        positionsBefore =
                axes.stream().map(box::get).map(SplitGroups::countBefore).toArray(long[][]::new);
        strides = new int[Math.max(1, box.size())];
        long groups = 1;
        for (int axis = box.size() - 1; axis >= 0; axis--) {
            if (axes.contains(axis)) {
                strides[axis] = (int) groups;
                groups *= box.get(axis).size();
            }
        }
        count = Math.toIntExact(groups);

        for (Grouping.Call call : grouping.accumulated()) {
            accumulators.put(
                    call,
                    call.kind() == Grouping.Kind.COUNT_ALL
                            ? Accumulator.ofRows(count)
                            : Accumulator.of(
                                    call.kind(),
                                    table.rowType().getTypeAt(call.column()),
                                    rows.valuesOf(call.column()),
                                    count));
        }
    }

    private static long[] countBefore(Ranges side) {
        long[] before = new long[side.count()];
        for (int range = 1; range < before.length; range++) {
            before[range] = before[range - 1] + side.end(range - 1) - side.start(range - 1);
        }
        return before;
    }

    void add(Tile tile) {
        Accumulator[] all = accumulators.values().toArray(Accumulator[]::new);
        int step = strides[strides.length - 1];
        rows.forEachStretch(
                tile,
                (first, length) -> {
                    int group = groupAt(first);
                    for (Accumulator accumulator : all) {
                        accumulator.add(length, group, step);
                    }
                });
    }

    private int groupAt(long[] position) {
        int group = 0;
        for (int key = 0; key < keyAxes.length; key++) {
            int axis = keyAxes[key];
            Ranges side = box.get(axis);
            int range = side.rangeAfter(position[axis]);
            long place = positionsBefore[key][range] + position[axis] - side.start(range);
            group += (int) place * strides[axis];
        }
        return group;
    }

    /** A batch without rows. */
    RowBatch none() {
        return from(count);
    }

    /** A row for each group from this one on. A position is the number of a group. */
    RowBatch from(long firstGroup) {
        List<Field> fields =
                grouping.calls().stream()
                        .map(
                                call ->
                                        new Field(
                                                call.kind(),
                                                requireNonNull(accumulators.get(call)),
                                                requireNonNull(accumulators.get(call.count()))))
                        .toList();
        return new RowBatch() {
            private int next = Math.toIntExact(firstGroup);

            @Override
            public boolean hasNext() {
                return next < count;
            }

            @Override
            public RowData next() {
                return rowOf(next++, fields);
            }

            @Override
            public long resumePosition() {
                return next;
            }
        };
    }

    private RowData rowOf(int group, List<Field> fields) {
        GenericRowData row = new GenericRowData(keyAxes.length + fields.size());
        for (int key = 0; key < keyAxes.length; key++) {
            List<@Nullable Object> values = keyValues.get(key);
            row.setField(key, values.get(group / strides[keyAxes[key]] % values.size()));
        }
        for (int i = keyAxes.length; i < row.getArity(); i++) {
            row.setField(
                    i, fields.get(i - keyAxes.length).of(group, grouping.rowType().getTypeAt(i)));
        }
        return row;
    }

    private record Field(Grouping.Kind kind, Accumulator values, Accumulator counts) {
        /** An integer sum keeps its low bits, which is what Flink gets by wrapping at each row. */
        @Nullable Object of(int group, LogicalType type) {
            boolean nullWithoutValues =
                    kind == Grouping.Kind.SUM
                            || kind == Grouping.Kind.MIN
                            || kind == Grouping.Kind.MAX;
            if (nullWithoutValues && counts.get(group).longValue() == 0) {
                return null;
            }
            Number value = values.get(group);
            return switch (type.getTypeRoot()) {
                case TINYINT -> Byte.valueOf(value.byteValue());
                case SMALLINT -> Short.valueOf(value.shortValue());
                case INTEGER -> Integer.valueOf(value.intValue());
                case FLOAT -> Float.valueOf(value.floatValue());
                default -> value;
            };
        }
    }
}
