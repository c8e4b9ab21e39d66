package dev.featuresink.zarr.table;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.table.Aggregates;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.zarr.ZarrSource;
import dev.featuresink.zarr.ZarrSourceOptions;
import dev.featuresink.zarr.model.Table;
import dev.featuresink.zarr.source.Aggregate;
import dev.featuresink.zarr.source.Filter;
import dev.featuresink.zarr.source.Scan;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.runtime.topology.Result;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsAggregatePushDown;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.expressions.AggregateExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.jspecify.annotations.Nullable;

/** A SQL table's scan, which takes over what coordinates and shapes alone can answer. */
final class ZarrTableSource
        implements ScanTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsAggregatePushDown {
    private final SqlTable table;
    private @Nullable Scan scan;

    ZarrTableSource(SqlTable table) {
        this.table = table;
    }

    private Scan scan() {
        if (scan == null) {
            scan =
                    table.planning(
                            "read", () -> ZarrSourceOptions.scan(table.options(), table.columns()));
        }
        return scan;
    }

    @Override
    public ChangelogMode getChangelogMode() {
        // The first call after the factory's, and before a planner rule would bury the message.
        scan();
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return SourceProvider.of(
                new ZarrSource(scan()),
                table.options().find(CommonOptions.SCAN_PARALLELISM).orElse(null));
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] fields, DataType producedType) {
        scan = scan().project(Arrays.stream(fields).mapToInt(path -> path[0]).toArray());
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> filters) {
        List<ResolvedExpression> accepted = new ArrayList<>();
        List<ResolvedExpression> remaining = new ArrayList<>();
        for (ResolvedExpression expression : filters) {
            // A filter above a limit must not choose the limit's rows.
            Optional<Filter> filter =
                    scan().isWhole()
                            ? Filters.translate(expression, scan().table())
                            : Optional.empty();
            filter.ifPresent(found -> scan = scan().filter(found));
            (filter.isPresent() ? accepted : remaining).add(expression);
        }
        return Result.of(accepted, remaining);
    }

    @Override
    public void applyLimit(long limit) {
        if (scan().aggregates().isEmpty()) {
            scan = scan().limitTo(limit);
        }
    }

    @Override
    public boolean applyAggregates(
            List<int[]> groupings, List<AggregateExpression> calls, DataType producedType) {
        List<Aggregate> aggregates =
                calls.stream().flatMap(call -> aggregate(call).stream()).toList();
        if (aggregates.isEmpty()
                || aggregates.size() < calls.size()
                || groupings.stream().anyMatch(keys -> keys.length > 0)
                || !scan().isWhole()
                || scan().following() != null) {
            return false;
        }
        scan = scan().aggregate(aggregates);
        return true;
    }

    private Optional<Aggregate> aggregate(AggregateExpression call) {
        String function = Aggregates.builtInName(call);
        if (function.equals(Aggregates.COUNT_ALL)) {
            return Optional.of(new Aggregate.Count());
        }
        boolean greatest = function.equals("Max");
        if (!greatest && !function.equals("Min")) {
            return Optional.empty();
        }
        int column = scan().table().rowType().getFieldIndex(call.getArgs().get(0).getName());
        return (column < 0 ? Optional.<Table>empty() : Filters.coordinate(scan().table(), column))
                .map(coordinate -> new Aggregate.Extreme(coordinate, greatest));
    }

    @Override
    public DynamicTableSource copy() {
        ZarrTableSource copy = new ZarrTableSource(table);
        copy.scan = scan;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "zarr";
    }
}
