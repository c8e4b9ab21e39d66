package dev.featuresink.lance.differential;

import dev.featuresink.common.lanes.LaneRun;
import dev.featuresink.common.storage.ObjectStore;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.dataset.IndexSpec;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.filter.Operand;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.maintenance.CompactionRules;
import dev.featuresink.lance.maintenance.Compactor;
import dev.featuresink.lance.maintenance.Indexer;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.source.SourceRun;
import dev.featuresink.lance.testing.DirectJob;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;

/** Every call that the differential test makes into the connector. */
final class Connector {
    private static final CompactionRules RULES = new CompactionRules(4, 1, 1 << 22, 1 << 30);

    private final TablePlan plan;
    private final TableLocation table;

    Connector(TablePlan plan, Path directory) {
        this.plan = plan;
        table = DirectJob.at(directory);
    }

    DirectJob openSink(boolean keyed) throws IOException {
        return DirectJob.of(
                table,
                new LayoutRequest(plan.type(), plan.options(), plan.format()),
                new WriteLimits(plan.rowsPerFile(), 1L << 30, 256 << 20),
                keyed ? new String[] {"id"} : new String[0]);
    }

    /** A comparison as it is pushed down. With a null for the value, it is IS NULL. */
    String filter(int column, String sign, Object value) throws IOException {
        try (OpenVersion open = TableLoader.of(table).open(VersionChoice.LATEST)) {
            Operand operand =
                    Operand.of(open.schema().getFields().get(column), plan.type().getTypeAt(column))
                            .orElseThrow();
            if (value == null) {
                return operand.isNull();
            }
            Object literal =
                    value instanceof Number number
                            ? BigDecimal.valueOf(number.longValue())
                            : value instanceof StringData ? value.toString() : value;
            return operand.compare(sign, literal).orElseThrow();
        }
    }

    static String and(String left, String right) {
        return Operand.join("AND", List.of(left, right));
    }

    void delete(String filter) throws IOException {
        try (OpenVersion open = TableLoader.of(table).open(VersionChoice.LATEST)) {
            open.queries().delete(filter);
        }
    }

    /** Returns whether any fragment was rewritten. */
    boolean compact() throws IOException {
        try (ObjectStore store = table.openStore()) {
            return new Compactor(TableLoader.of(table).loadOn(store), RULES).compactAll().removed()
                    > 0;
        }
    }

    /** Returns whether the column had values to build it from. */
    boolean index(String column, boolean bitmap) throws IOException {
        IndexSpec.Kind kind = bitmap ? IndexSpec.Kind.BITMAP : IndexSpec.Kind.BTREE;
        try (ObjectStore store = table.openStore()) {
            return new Indexer(TableLoader.of(table).loadOn(store))
                    .build(new IndexSpec(column, kind, null), 1);
        }
    }

    void optimizeIndexes() throws IOException {
        try (ObjectStore store = table.openStore()) {
            new Indexer(TableLoader.of(table).loadOn(store)).update(List.of(), 1);
        }
    }

    /** Gives every change since the table was made, with the old images. */
    void changes(int readers, Consumer<RowData> action) throws Exception {
        LanceSource source =
                LanceSource.builder()
                        .setPath(table.toString())
                        .setSchema(plan.type())
                        .setPrimaryKey("id")
                        .setOption("scan.changelog", "full")
                        .setOption("scan.after-version", "0")
                        .build();
        try (LaneRun run = new LaneRun(source, readers)) {
            run.until(
                    () -> {
                        run.emitted().forEach(change -> action.accept(change.row()));
                        run.emitted().clear();
                        return run.hasEnded();
                    });
        }
    }

    /** The filter may be null. */
    void scan(String filter, Consumer<RowData> action) throws Exception {
        Scan scan =
                new Scan(
                        TableLoader.of(table),
                        plan.type(),
                        VersionChoice.LATEST,
                        filter,
                        Long.MAX_VALUE,
                        false,
                        null);
        new SourceRun(scan, Integer.MAX_VALUE).forEach(action);
    }
}
