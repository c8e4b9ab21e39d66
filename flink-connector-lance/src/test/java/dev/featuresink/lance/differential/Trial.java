package dev.featuresink.lance.differential;

import static dev.featuresink.lance.arrow.write.RandomTable.pick;

import dev.featuresink.lance.testing.DirectJob;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.RunnableWithException;

/** Takes one table through its life, and compares what the readers give with the model. */
final class Trial {
    /** A filter, and the same condition on the model. */
    private record Condition(String filter, IntPredicate holds) {}

    private final TablePlan plan;
    private final Path directory;
    private final LanceDb lanceDb;
    private final Consumer<String> steps;
    private final Random random;
    private final Connector connector;
    private final Model model;
    private final int ids;

    /** Some values that {@code k} has had. */
    private final List<Object> samples = new ArrayList<>(Collections.singletonList(null));

    /** Each step is announced before it starts, since it may abort the process. */
    Trial(TablePlan plan, Path directory, LanceDb lanceDb, Consumer<String> steps) {
        this.plan = plan;
        this.directory = directory;
        this.lanceDb = lanceDb;
        this.steps = steps;
        random = new Random(new SplittableRandom(~plan.seed()).nextLong());
        connector = new Connector(plan, directory);
        ids = plan.rows() + plan.rows() / 4 + 1;
        model = new Model(plan, ids);
    }

    void run() throws Exception {
        steps.accept("write");
        try (DirectJob sink = connector.openSink(random.nextInt(4) == 0)) {
            // Many small files are each harmless, and compaction joins them into one that is not.
            write(sink, 0, plan.rows(), 1, pick(random, List.of(1, 1, 1, 2, 5)));
        }
        readAll();
        List<RunnableWithException> changes =
                new ArrayList<>(List.of(this::upsert, this::delete, this::index));
        Collections.shuffle(changes, random);
        changes.add(random.nextInt(2, 4), this::compact);
        for (RunnableWithException change : changes) {
            change.run();
        }
        if (random.nextBoolean()) {
            steps.accept("optimize indexes");
            connector.optimizeIndexes();
        }
        readAll();
        query(onK());
        query(onIds());
        replayChanges();
    }

    /** A changelog reads ranges and scattered rows, of old versions too. */
    private void replayChanges() throws Exception {
        steps.accept("changelog");
        int[][] rows = new int[ids][];
        connector.changes(
                1 + random.nextInt(2),
                change -> {
                    int[] row = model.digest(change);
                    boolean adds =
                            change.getRowKind() == RowKind.INSERT
                                    || change.getRowKind() == RowKind.UPDATE_AFTER;
                    if (!Arrays.equals(rows[row[TablePlan.ID]], adds ? null : row)) {
                        throw new AssertionError(
                                "The change %s of row %d doesn't fit the row before."
                                        .formatted(change.getRowKind(), row[TablePlan.ID]));
                    }
                    rows[row[TablePlan.ID]] = adds ? row : null;
                });
        Model.Comparison comparison = model.new Comparison(id -> true, true);
        Arrays.stream(rows).filter(Objects::nonNull).forEach(comparison::accept);
        comparison.finish();
    }

    private void write(DirectJob sink, int firstId, int rows, int stride, int commits)
            throws Exception {
        int room = Math.max(8, (plan.dense() ? 2_000_000 : 100_000) / plan.rows());
        List<Lopsided> columns = new ArrayList<>();
        for (int i = TablePlan.K; i < plan.type().getFieldCount(); i++) {
            Lopsided column =
                    new Lopsided(
                            random,
                            plan.type().getTypeAt(i),
                            plan.optionsOf(i),
                            plan.format(),
                            rows,
                            i == TablePlan.K ? 2 : room,
                            plan.dense());
            System.err.println(column.describe("  "));
            columns.add(column);
        }
        for (int i = 0; i < rows; i++) {
            GenericRowData row = rowWithId(RowKind.INSERT, firstId + i * stride);
            for (int column = 0; column < columns.size(); column++) {
                row.setField(TablePlan.K + column, columns.get(column).valueAt(i));
            }
            Object k = row.getField(TablePlan.K);
            if (i % (rows / 3 + 1) == 0
                    && !(k instanceof StringData text && text.toBytes().length > 100)) {
                samples.add(k);
            }
            model.put(row);
            sink.write(row);
            if (i == rows - 1 || (i + 1) % (rows / commits + 1) == 0) {
                sink.commit();
            }
        }
    }

    private GenericRowData rowWithId(RowKind kind, int id) {
        GenericRowData row = new GenericRowData(kind, plan.type().getFieldCount());
        row.setField(TablePlan.ID, id);
        return row;
    }

    private void upsert() throws Exception {
        steps.accept("upsert");
        try (DirectJob sink = connector.openSink(true)) {
            int stride = pick(random, List.of(2, 3, 1000));
            for (int id = random.nextInt(ids), left = span(); id < ids && left > 0; id += stride) {
                sink.write(rowWithId(RowKind.DELETE, id));
                model.remove(id);
                left--;
            }
            int first = random.nextInt(ids);
            stride = pick(random, List.of(1, 1, 2, 97));
            write(sink, first, Math.min(span(), (ids - first - 1) / stride + 1), stride, 1);
        }
    }

    /** A number of rows: as often a handful as a good part of the table. */
    private int span() {
        return random.nextBoolean()
                ? (int) Math.pow(ids, random.nextDouble())
                : 1 + random.nextInt(ids / 2 + 1);
    }

    private void delete() throws Exception {
        Condition condition = onIds();
        if (random.nextBoolean()) {
            Condition k = onK();
            condition =
                    new Condition(
                            Connector.and(condition.filter(), k.filter()),
                            condition.holds().and(k.holds()));
        }
        steps.accept("delete: " + condition.filter());
        connector.delete(condition.filter());
        model.idsWhere(condition.holds()).stream().forEach(model::remove);
    }

    private void compact() throws Exception {
        query(onIds());
        steps.accept("compact");
        if (connector.compact()) {
            steps.accept("compacted");
        }
    }

    private void index() throws Exception {
        boolean onId = random.nextInt(3) == 0;
        // A bitmap for each of many values takes long, and tells nothing more.
        boolean bitmap = !onId && plan.rows() < 10_000 && random.nextBoolean();
        steps.accept("index: " + (onId ? "id" : "k") + (bitmap ? ", bitmap" : ", btree"));
        if (connector.index(onId ? "id" : "k", bitmap)) {
            steps.accept("indexed");
        }
    }

    private Condition onIds() throws Exception {
        int from = random.nextInt(plan.rows());
        int to = from + span();
        return new Condition(
                Connector.and(
                        connector.filter(TablePlan.ID, ">=", from),
                        connector.filter(TablePlan.ID, "<", to)),
                id -> id >= from && id < to);
    }

    private Condition onK() throws Exception {
        Object value = pick(random, samples);
        return new Condition(connector.filter(TablePlan.K, "=", value), model.hasK(value));
    }

    private void readAll() throws Exception {
        Condition all = new Condition(null, id -> true);
        scan("scan", all);
        steps.accept("scan by LanceDB");
        Model.Comparison comparison = model.new Comparison(all.holds(), false);
        lanceDb.scan(directory, plan.type().getFieldCount(), comparison::accept);
        comparison.finish();
    }

    /** With a filter Lance fetches single rows and ranges, which other code decodes. */
    private void query(Condition condition) throws Exception {
        scan("query: " + condition.filter(), condition);
    }

    private void scan(String step, Condition condition) throws Exception {
        steps.accept(step);
        Model.Comparison comparison = model.new Comparison(condition.holds(), true);
        connector.scan(condition.filter(), row -> comparison.accept(model.digest(row)));
        comparison.finish();
    }
}
