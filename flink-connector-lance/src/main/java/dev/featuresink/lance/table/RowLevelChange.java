package dev.featuresink.lance.table;

import dev.featuresink.common.WriteMode;
import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.sink.ClientView;
import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.source.RowOrigin;
import dev.featuresink.lance.source.Scan;
import dev.featuresink.lance.update.Statement;
import dev.featuresink.lance.update.UpdateJob;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * An UPDATE, or a DELETE whose condition Lance can't evaluate. A batch job finds the rows.
 *
 * @param set the columns that it sets. A DELETE has none
 */
record RowLevelChange(SqlTable table, List<Column> set) {
    /** The name under which the planner adds the metadata column to the scan. */
    private static final String ADDED_ORIGIN = "_lance_row_origin";

    String verb() {
        return set.isEmpty() ? "delete from" : "update";
    }

    /** Checks the statement, and returns the columns that the sink needs of each matched row. */
    List<Column> requiredColumns() {
        return table.planning(
                verb(),
                () -> {
                    check();
                    return Stream.concat(set.stream(), Stream.of(originColumn())).toList();
                });
    }

    private void check() {
        if (table.options().get(CommonOptions.WRITE_MODE) != WriteMode.APPEND) {
            throw new IllegalArgumentException(
                    "This statement runs as a job, which needs 'write.mode' = 'append'.");
        }
        for (Column column : set) {
            if (table.primaryKey().contains(column.getName())) {
                throw new IllegalArgumentException(
                        "Column '%s' is part of the PRIMARY KEY, which an UPDATE can't set. Insert the rows under their new keys, and delete the old ones."
                                .formatted(column.getName()));
            }
        }
        Statement statement = statement();
        ClientView.of(
                        statement.loader().location(),
                        store -> statement.loader().loadOn(store).latestState())
                .ifPresent(statement::check);
    }

    /**
     * The planner adds a metadata column to the scan if it is asked to. But it then loses the
     * table's computed and metadata columns, so such a table must declare the column itself.
     */
    private Column originColumn() {
        List<Column> declared = table.definition().getResolvedSchema().getColumns();
        for (Column column : declared) {
            if (column instanceof Column.MetadataColumn metadata
                    && metadata.getMetadataKey()
                            .orElse(metadata.getName())
                            .equals(RowOrigin.METADATA_KEY)
                    && !metadata.isPersisted()
                    && metadata.getDataType().equals(RowOrigin.TYPE)) {
                return column;
            }
        }
        if (!declared.stream().allMatch(Column::isPhysical)) {
            throw new IllegalArgumentException(
                    "It has computed or METADATA columns, beside which Flink can't fetch the rows' addresses. Add the column '%s BYTES METADATA VIRTUAL' to its declaration."
                            .formatted(RowOrigin.METADATA_KEY));
        }
        return Column.metadata(ADDED_ORIGIN, RowOrigin.TYPE, RowOrigin.METADATA_KEY, true);
    }

    /** Each call makes another statement. */
    private Statement statement() {
        Scan scan = LanceSourceOptions.scan(table.options(), table.columns());
        if (!scan.version().equals(VersionChoice.LATEST) || scan.following() != null) {
            throw new IllegalArgumentException(
                    "It is pinned to a version by a 'scan.*' option. Remove that.");
        }
        RowType columns =
                new RowType(
                        false,
                        set.stream()
                                .map(
                                        column ->
                                                new RowType.RowField(
                                                        column.getName(),
                                                        column.getDataType().getLogicalType()))
                                .toList());
        return Statement.update(
                scan.loader(), columns, table.options().get(CommonOptions.COMMIT_RETRIES));
    }

    DataStreamSinkProvider provider() {
        return (ProviderContext context, DataStream<RowData> rows) ->
                UpdateJob.consume(
                        rows,
                        statement(),
                        table.options().find(CommonOptions.PARALLELISM).orElse(null));
    }
}
