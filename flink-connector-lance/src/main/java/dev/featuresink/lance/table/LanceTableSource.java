package dev.featuresink.lance.table;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.table.Aggregates;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.LanceSource;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.source.KeyLookup;
import dev.featuresink.lance.source.Operand;
import dev.featuresink.lance.source.Scan;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.runtime.topology.Result;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsAggregatePushDown;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.lookup.FullCachingLookupProvider;
import org.apache.flink.table.expressions.AggregateExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** A SQL table's scans and lookups. */
class LanceTableSource
        implements ScanTableSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsAggregatePushDown {
    final SqlTable table;
    private @Nullable Scan scan;

    /** Null if the client can't reach the table. No filter is pushed down then. */
    private @Nullable Schema stored;

    LanceTableSource(SqlTable table) {
        this.table = table;
    }

    /** With vector search, if this Flink has it. */
    static LanceTableSource of(SqlTable table) {
        String search = "/org/apache/flink/table/connector/source/VectorSearchTableSource.class";
        return ScanTableSource.class.getResource(search) == null
                ? new LanceTableSource(table)
                : SearchableTableSource.create(table);
    }

    final Scan scan() {
        if (scan == null) {
            Scan whole =
                    table.planning(
                            "read",
                            () -> LanceSourceOptions.scan(table.options(), table.columns()));
            stored =
                    table.planning("read", () -> LanceSourceOptions.storedSchema(whole))
                            .orElse(null);
            scan = whole;
        }
        return scan;
    }

    final Optional<Schema> stored() {
        scan();
        return Optional.ofNullable(stored);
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
                new LanceSource(scan()),
                table.options().find(CommonOptions.SCAN_PARALLELISM).orElse(null));
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        RowType keys = columnsAt(context.getKeys());
        return table.planning(
                "look up",
                () -> {
                    LookupRuntimeProvider provider =
                            LookupCaches.provider(table.options(), scan(), keys);
                    if (!(provider instanceof FullCachingLookupProvider)) {
                        stored().ifPresent(
                                        schema ->
                                                keys.getFields()
                                                        .forEach(
                                                                key ->
                                                                        KeyLookup.operandOf(
                                                                                key, schema)));
                    }
                    return provider;
                });
    }

    final RowType columnsAt(int[][] paths) {
        if (Arrays.stream(paths).anyMatch(path -> path.length > 1)) {
            throw new ValidationException(
                    "The lance table '%s' can be looked up and searched by whole columns only."
                            .formatted(table));
        }
        return new RowType(
                false,
                Arrays.stream(paths)
                        .map(path -> scan().columns().getFields().get(path[0]))
                        .toList());
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] fields, DataType producedType) {
        scan = scan().project(columnsAt(fields));
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> filters) {
        List<ResolvedExpression> accepted = new ArrayList<>();
        List<ResolvedExpression> remaining = new ArrayList<>();
        List<String> conditions = new ArrayList<>();
        for (ResolvedExpression filter : filters) {
            // A filter above a limit must not choose the limit's rows.
            Optional<String> condition =
                    stored().filter(schema -> scan().isWhole())
                            .flatMap(
                                    schema ->
                                            new Filters(table.columns(), schema, true)
                                                    .translate(filter));
            condition.ifPresent(conditions::add);
            (condition.isPresent() ? accepted : remaining).add(filter);
        }
        if (!conditions.isEmpty()) {
            scan = scan().where(Operand.join("AND", conditions));
        }
        return Result.of(accepted, remaining);
    }

    @Override
    public void applyLimit(long limit) {
        if (!scan().counts() && scan().following() == null) {
            scan = scan().limitTo(limit);
        }
    }

    @Override
    public boolean applyAggregates(
            List<int[]> groupings, List<AggregateExpression> calls, DataType producedType) {
        boolean counts =
                !calls.isEmpty()
                        && calls.stream()
                                .map(Aggregates::builtInName)
                                .allMatch(Aggregates.COUNT_ALL::equals)
                        && groupings.stream().allMatch(keys -> keys.length == 0)
                        && scan().isWhole()
                        && scan().following() == null;
        if (counts) {
            scan = scan().count((RowType) producedType.getLogicalType());
        }
        return counts;
    }

    @Override
    public DynamicTableSource copy() {
        LanceTableSource copy = of(table);
        copy.scan = scan;
        copy.stored = stored;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "lance";
    }
}
