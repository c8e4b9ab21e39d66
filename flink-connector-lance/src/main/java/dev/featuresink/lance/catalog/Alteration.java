package dev.featuresink.lance.catalog;

import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.LanceOptions;
import dev.featuresink.lance.arrow.ColumnOptions;
import dev.featuresink.lance.arrow.LayoutRequest;
import dev.featuresink.lance.arrow.StoredTypes;
import dev.featuresink.lance.log.FileLayout;
import dev.featuresink.lance.log.OpenTable;
import dev.featuresink.lance.log.VersionChoice;
import dev.featuresink.lance.table.LanceTableFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeCasts;
import org.jspecify.annotations.Nullable;
import org.lance.schema.ColumnAlteration;

/**
 * The changes that one ALTER TABLE makes to the stored columns. All are checked before any is made.
 */
final class Alteration {
    private final FileLayout stored;
    private final Map<String, String> options;
    private final List<RowType.RowField> added = new ArrayList<>();
    private final List<String> dropped = new ArrayList<>();
    private final List<ColumnAlteration> altered = new ArrayList<>();

    Alteration(FileLayout stored, Map<String, String> options, List<TableChange> changes) {
        this.stored = stored;
        this.options = options;
        changes.forEach(this::note);
        List<String> names = stored.schema().getFields().stream().map(Field::getName).toList();
        Set<String> tooLate = LanceOptions.columnKeys(options, names);
        if (!tooLate.isEmpty()) {
            throw new IllegalArgumentException(
                    "The options %s can't change how a column is stored. Set them before the column is added."
                            .formatted(tooLate));
        }
    }

    private boolean isStored(String column) {
        return StoredTypes.find(stored.schema().getFields(), column).isPresent();
    }

    private void note(TableChange change) {
        if (change instanceof TableChange.AddColumn add) {
            refusePosition(add.getPosition());
            if (add.getColumn().isPhysical()) {
                added.add(
                        new RowType.RowField(
                                add.getColumn().getName(),
                                add.getColumn().getDataType().getLogicalType()));
            }
        } else if (change instanceof TableChange.DropColumn drop
                && isStored(drop.getColumnName())) {
            dropped.add(drop.getColumnName());
        } else if (change instanceof TableChange.ModifyColumn modify) {
            refusePosition(modify.getNewPosition());
            modify(modify.getOldColumn(), modify.getNewColumn());
        }
    }

    private static void refusePosition(TableChange.@Nullable ColumnPosition position) {
        if (position != null) {
            throw new IllegalArgumentException(
                    "Lance keeps columns in the order in which they were added. Remove FIRST or"
                            + " AFTER.");
        }
    }

    private void modify(Column before, Column after) {
        if (before.isPhysical() != after.isPhysical()) {
            throw new IllegalArgumentException(
                    "Column '%s' can't change between stored and computed. Drop it, and add it again."
                            .formatted(before.getName()));
        }
        LogicalType from = before.getDataType().getLogicalType();
        LogicalType to = after.getDataType().getLogicalType();
        if (!before.isPhysical() || (before.getName().equals(after.getName()) && from.equals(to))) {
            return;
        }
        ColumnAlteration.Builder alteration =
                new ColumnAlteration.Builder(OpenTable.quote(before.getName()));
        if (!before.getName().equals(after.getName())) {
            newFields(List.of(new RowType.RowField(after.getName(), new IntType())), Map.of());
            alteration.rename(after.getName());
        }
        if (from.isNullable() && !to.isNullable()) {
            throw new IllegalArgumentException(
                    "Column '%s' may hold nulls, so it can't become NOT NULL."
                            .formatted(before.getName()));
        }
        if (from.isNullable() != to.isNullable()) {
            alteration.nullable(true);
        }
        if (!from.copy(true).equals(to.copy(true))) {
            alteration.castTo(widened(before.getName(), from, to));
        }
        altered.add(alteration.build());
    }

    private static ArrowType widened(String column, LogicalType from, LogicalType to) {
        if (from.is(LogicalTypeRoot.FLOAT) && to.is(LogicalTypeRoot.DOUBLE)) {
            return named("Float64");
        }
        int bits =
                List.of(
                                LogicalTypeRoot.TINYINT,
                                LogicalTypeRoot.SMALLINT,
                                LogicalTypeRoot.INTEGER,
                                LogicalTypeRoot.BIGINT)
                        .indexOf(to.getTypeRoot());
        if (bits < 0
                || !from.is(LogicalTypeFamily.INTEGER_NUMERIC)
                || !LogicalTypeCasts.supportsImplicitCast(from, to)) {
            throw new IllegalArgumentException(
                    "Column '%s' can't change from %s to %s. Only an integer or a FLOAT can widen; otherwise add a column."
                            .formatted(column, from.asSummaryString(), to.asSummaryString()));
        }
        return named("Int" + (Byte.SIZE << bits));
    }

    /** The SDK reads a type's text in Rust's spelling, and ignores a cast that it can't read. */
    private static ArrowType named(String spelling) {
        return new ArrowType.Null() {
            @Override
            public String toString() {
                return spelling;
            }
        };
    }

    private List<Field> newFields(List<RowType.RowField> columns, Map<String, String> texts) {
        Map<String, ColumnOptions> byColumn =
                new HashMap<>(
                        LanceOptions.columnOptions(
                                OptionValues.ofTable(LanceTableFactory.OPTIONS, texts)));
        byColumn.keySet().retainAll(columns.stream().map(RowType.RowField::getName).toList());
        FileLayout empty =
                new FileLayout(
                        new org.apache.arrow.vector.types.pojo.Schema(List.of()), stored.format());
        return new LayoutRequest(new RowType(columns), byColumn, null, true)
                .resolve(empty, "that is altered")
                .schema()
                .getFields();
    }

    void apply(TableLocation location) throws IOException {
        List<Field> fields = added.isEmpty() ? List.of() : newFields(added, options);
        try (OpenTable table = OpenTable.of(location, VersionChoice.LATEST)) {
            if (!fields.isEmpty()) {
                table.change("add columns to", dataset -> dataset.addColumns(fields));
            }
            if (!altered.isEmpty()) {
                table.change("change columns of", dataset -> dataset.alterColumns(altered));
            }
            if (!dropped.isEmpty()) {
                table.change(
                        "drop columns of",
                        dataset ->
                                dataset.dropColumns(
                                        dropped.stream().map(OpenTable::quote).toList()));
            }
        }
    }
}
