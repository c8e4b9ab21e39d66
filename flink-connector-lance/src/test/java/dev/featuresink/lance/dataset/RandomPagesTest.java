package dev.featuresink.lance.dataset;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.lance.arrow.write.DataFiles;
import dev.featuresink.lance.format.FileFormat;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Random nestings of lists, maps and rows, in many small pages that differ in which layers have
 * nulls. The differential test has the large sizes; this one has the page boundaries.
 */
class RandomPagesTest {
    private static final int FIRST_SEED = Integer.getInteger("pages.seed", 0);
    private static final int SEEDS = Integer.getInteger("pages.seeds", 80);
    private static final double[] SHARES = {0, 0, 0, 0.02, 0.3, 0.9, 1};

    /** In place of a share: it happens nearly every other time, far more evenly than by chance. */
    private static final double ALTERNATING = -1;

    private static final double[] CROWDING_SHARES = {0, 0, 0, ALTERNATING, ALTERNATING, 0.3, 1};

    /** Makes batches of about 37 KB. */
    private static final WriteLimits SMALL_BATCHES = new WriteLimits(1 << 20, 1L << 30, 1 << 20);

    private SplittableRandom random;
    private double[] shareChoices = SHARES;
    private final Map<String, Boolean> happenedLast = new HashMap<>();

    /** For the current run of rows, how often each layer is null or empty, and each leaf large. */
    private final Map<String, Double> shares = new HashMap<>();

    @Test
    void everyNestingReadsBack(@TempDir Path directory) throws Exception {
        for (int seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
            random = new SplittableRandom(seed);
            FileFormat format = random.nextBoolean() ? FileFormat.V2_1 : FileFormat.V2_2;
            String type = typeOf(2 + random.nextInt(3), format);
            check(seed, directory, format, type, 1500, SMALL_BATCHES);
        }
    }

    /** See {@link LevelRuns}. */
    @Test
    void crowdedLevelsReadBack(@TempDir Path directory) throws Exception {
        shareChoices = CROWDING_SHARES;
        // Few seeds meet the fault, and 101 is one of them.
        int first = Integer.getInteger("pages.seed", 100);
        for (int seed = first; seed < first + SEEDS / 8; seed++) {
            random = new SplittableRandom(seed);
            String type = typeOf(random.nextInt(3), FileFormat.V2_2);
            WriteLimits limits = random.nextBoolean() ? SMALL_BATCHES : DataFiles.DEFAULTS;
            check(seed, directory, FileFormat.V2_2, type, 15_000, limits);
        }
    }

    private void check(
            int seed,
            Path directory,
            FileFormat format,
            String column,
            int longestRun,
            WriteLimits limits)
            throws Exception {
        Path table = directory.resolve("t" + seed);
        RowType type = AllTypes.rowType("c " + column);
        List<Object> values = new ArrayList<>();
        for (int run = random.nextInt(2, 8); run > 0; run--) {
            shares.clear();
            happenedLast.clear();
            for (int rows = random.nextInt(1, random.nextBoolean() ? 20 : longestRun);
                    rows > 0;
                    rows--) {
                values.add(valueOf(type.getTypeAt(0), ""));
            }
        }
        List<PendingFile> files =
                DataFiles.write(
                        table,
                        type,
                        new LayoutRequest(type, Map.of(), format).resolve(null, "t"),
                        limits,
                        values.stream()
                                .<RowData>map(
                                        value ->
                                                GenericRowData.of(
                                                        ListValues.internal(
                                                                type.getTypeAt(0), value)))
                                .toList());
        List<Map<String, Object>> read = DataFiles.read(table, files);
        assertThat(read).as("seed %d", seed).hasSameSizeAs(values);
        for (int i = 0; i < values.size(); i++) {
            assertThat(read.get(i).get("c"))
                    .as("seed %d, row %d", seed, i)
                    .isEqualTo(values.get(i));
        }
    }

    private String typeOf(int depth, FileFormat format) {
        String nullability = random.nextInt(5) == 0 ? " NOT NULL" : "";
        if (depth == 0) {
            return List.of("INT", "BIGINT", "STRING", "STRING", "BOOLEAN").get(random.nextInt(5))
                    + nullability;
        }
        String inner = typeOf(depth - 1, format);
        String type =
                switch (random.nextInt(format == FileFormat.V2_2 ? 7 : 6)) {
                    case 0, 1, 2 -> "ARRAY<%s>";
                    case 3, 4 -> "ROW<x %s>";
                    case 5 -> "ROW<x %s, y " + typeOf(random.nextInt(depth), format) + ">";
                    default -> "MAP<INT NOT NULL, %s>";
                };
        return type.formatted(inner) + nullability;
    }

    private boolean happens(String what) {
        double share =
                shares.computeIfAbsent(
                        what, unused -> shareChoices[random.nextInt(shareChoices.length)]);
        if (share == ALTERNATING) {
            return happenedLast.merge(
                    what, true, (last, unused) -> last == (random.nextInt(5) == 0));
        }
        return random.nextDouble() < share;
    }

    private Object valueOf(LogicalType type, String path) {
        if (type.isNullable() && happens(path + " null")) {
            return null;
        }
        List<LogicalType> parts = type.getChildren();
        return switch (type.getTypeRoot()) {
            case ARRAY ->
                    positions(path).mapToObj(i -> valueOf(parts.get(0), path + "[]")).toList();
            case MAP ->
                    positions(path)
                            .mapToObj(
                                    key -> {
                                        Map<String, Object> entry =
                                                new HashMap<>(Map.of("key", key));
                                        entry.put("value", valueOf(parts.get(1), path + "[]"));
                                        return entry;
                                    })
                            .toList();
            case ROW -> {
                Map<String, Object> fields = new LinkedHashMap<>();
                for (RowType.RowField field : ((RowType) type).getFields()) {
                    fields.put(field.getName(), valueOf(field.getType(), path + field.getName()));
                }
                yield fields;
            }
            case INTEGER -> happens(path + " same") ? 7 : random.nextInt();
            case BIGINT -> happens(path + " same") ? 7 : random.nextLong();
            case BOOLEAN -> happens(path + " same") || random.nextBoolean();
            default ->
                    (happens(path + " large") && random.nextInt(20) == 0 ? "x".repeat(300) : "")
                            + (happens(path + " same") ? "" : random.nextInt(1000));
        };
    }

    private IntStream positions(String path) {
        return IntStream.range(0, happens(path + " empty") ? 0 : random.nextInt(1, 4));
    }
}
