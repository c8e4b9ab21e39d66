package dev.featuresink.lance.differential;

import static dev.featuresink.lance.arrow.write.RandomTable.pick;

import dev.featuresink.lance.arrow.write.RandomTable;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.schema.ColumnOptions;
import dev.featuresink.lance.testing.AllTypes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import org.apache.flink.table.types.logical.RowType;

/**
 * The table that a seed stands for: the key {@code id}, the column {@code k} that is indexed and
 * filtered by, and one or two columns of any type.
 *
 * @param rows how many rows are written first
 * @param dense whether it has few nulls and much data, so that pages fill up
 */
record TablePlan(
        long seed,
        FileFormat format,
        RowType type,
        Map<String, ColumnOptions> options,
        int rows,
        int rowsPerFile,
        boolean dense) {
    static final int ID = 0;
    static final int K = 1;
    private static final ColumnOptions PLAIN = new ColumnOptions(null, false, false, null);

    static TablePlan of(long seed) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        FileFormat format = FileFormat.values()[Math.floorMod(seed, FileFormat.values().length)];
        StringBuilder columns =
                new StringBuilder("id INT NOT NULL, k ")
                        .append(pick(random, List.of("INT", "BIGINT", "STRING", "BOOLEAN")));
        for (int i = random.nextInt(4) == 0 ? 2 : 1; i > 0; i--) {
            columns.append(", v").append(i).append(' ').append(type(random, format));
        }
        RowType type = AllTypes.rowType(columns.toString());
        Map<String, ColumnOptions> options = new HashMap<>();
        int rows = rows(random);
        for (RowType.RowField column : type.getFields().subList(K + 1, type.getFieldCount())) {
            ColumnOptions chosen = RandomTable.options(random, column.getType(), true);
            options.put(column.getName(), chosen);
            if (chosen.dimension() != null) {
                rows = Math.min(rows, 8_000_000 / chosen.dimension());
            }
            if (chosen.blob()) {
                // Each blob is a read of its own, of about a millisecond.
                rows = Math.min(rows, seed % 10 == 0 ? 1_100 : 100);
            }
        }
        int rowsPerFile = random.nextInt(5) == 0 ? rows / random.nextInt(2, 6) + 1 : 1 << 20;
        return new TablePlan(
                seed, format, type, options, rows, rowsPerFile, random.nextInt(20) == 0);
    }

    /** Leans towards blobs, vectors and the nestings in which Lance has most to keep track of. */
    private static String type(Random random, FileFormat format) {
        String shape =
                pick(
                        random,
                        List.of(
                                "%s",
                                "%s",
                                "%s",
                                "BYTES",
                                "ARRAY<FLOAT>",
                                format == FileFormat.V2_2 ? "MAP<STRING, %s>" : "%s",
                                "ROW<a %s, b ROW<c INT>>",
                                "ARRAY<%s>",
                                "ROW<a ARRAY<%s>>",
                                "ARRAY<ARRAY<%s>>",
                                "ARRAY<ROW<a %s, b STRING>>"));
        return shape.formatted(
                RandomTable.type(random, format, random.nextInt(shape.equals("%s") ? 4 : 2)));
    }

    /** A chunk counts its levels in 16 bits, and a page ends after about 8 MB. */
    private static int rows(Random random) {
        int share = random.nextInt(300);
        if (share < 60) {
            return random.nextInt(1, 70);
        }
        if (share < 230) {
            return random.nextInt(200, 6_000);
        }
        if (share < 250) {
            return pick(random, List.of(1024, 4096, 32_768, 65_536)) + random.nextInt(-1, 2);
        }
        if (share < 297) {
            return random.nextInt(33_000, 85_000);
        }
        return share < 299 ? random.nextInt(130_000, 300_000) : 1_000_000;
    }

    ColumnOptions optionsOf(int column) {
        return options.getOrDefault(type.getFieldNames().get(column), PLAIN);
    }

    @Override
    public String toString() {
        StringBuilder text =
                new StringBuilder(
                        "seed %d: format %s, %d%s rows"
                                .formatted(seed, format, rows, dense ? " dense" : ""));
        for (int i = K; i < type.getFieldCount(); i++) {
            text.append(", ").append(type.getFields().get(i).asSummaryString());
            if (!optionsOf(i).equals(PLAIN)) {
                text.append(' ').append(optionsOf(i));
            }
        }
        return text.toString();
    }
}
