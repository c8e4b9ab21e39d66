package dev.featuresink.lance.catalog;

import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.LanceOptions;
import dev.featuresink.lance.UpkeepOptions;
import dev.featuresink.lance.arrow.ColumnOptions;
import dev.featuresink.lance.arrow.LayoutRequest;
import dev.featuresink.lance.arrow.StoredTypes;
import dev.featuresink.lance.log.FileLayout;
import dev.featuresink.lance.log.OpenTable;
import dev.featuresink.lance.log.VersionChoice;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.table.LanceTableFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.UniqueConstraint;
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
    private final List<String> key;
    private final List<RowType.RowField> added = new ArrayList<>();
    private final List<String> dropped = new ArrayList<>();
    private final List<ColumnAlteration> altered = new ArrayList<>();
    private final Set<String> widened = new HashSet<>();

    /** {@code table} is the table as it is to become. */
    Alteration(FileLayout stored, ResolvedCatalogTable table, List<TableChange> changes) {
        this.stored = stored;
        this.options = new TreeMap<>(table.getOptions());
        this.key = keyOf(table);
        // The catalog shows these with the table, but keeps them nowhere: Lance does.
        options.keySet().removeAll(LanceOptions.columnKeys(options, storedNames()));
        changes.forEach(this::note);
        if (changes.stream()
                .anyMatch(
                        change ->
                                change instanceof TableChange.AddUniqueConstraint
                                        || change instanceof TableChange.ModifyUniqueConstraint)) {
            checkKeyTypes(table);
            key.forEach(this::checkHoldsNoNulls);
        }
    }

    /** The options that the table's definition is to have. */
    Map<String, String> options() {
        return options;
    }

    private static List<String> keyOf(ResolvedCatalogTable table) {
        return table.getResolvedSchema()
                .getPrimaryKey()
                .map(UniqueConstraint::getColumns)
                .orElse(List.of());
    }

    /** Throws {@link IllegalArgumentException} for a key with which no row could be written. */
    static void checkKeyTypes(ResolvedCatalogTable table) {
        RowType columns =
                (RowType) table.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
        var unused = new PrimaryKey(columns, keyOf(table));
    }

    private void checkHoldsNoNulls(String keyColumn) {
        if (StoredTypes.find(stored.schema().getFields(), keyColumn)
                .map(Field::isNullable)
                .orElse(true)) {
            throw new IllegalArgumentException(
                    "Column '%s' may hold nulls, so it can't be in the primary key. Create a table with the key, and copy the rows into it."
                            .formatted(keyColumn));
        }
    }

    private List<String> storedNames() {
        return stored.schema().getFields().stream().map(Field::getName).toList();
    }

    private void refuseIfOfStoredColumn(String option) {
        if (!LanceOptions.columnKeys(Map.of(option, ""), storedNames()).isEmpty()) {
            throw new IllegalArgumentException(
                    "The option '%s' can't change how a column is stored. Set it before the column is added."
                            .formatted(option));
        }
    }

    /** The options that declare a column's index follow the column, or go with it. */
    private void moveIndexOptions(String column, @Nullable String newName) {
        for (Option<?> option : List.of(UpkeepOptions.INDEX, UpkeepOptions.METRIC)) {
            String value = options.remove(option.keyFor(column));
            if (value != null && newName != null) {
                options.put(option.keyFor(newName), value);
            }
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
            moveIndexOptions(drop.getColumnName(), null);
        } else if (change instanceof TableChange.ModifyColumn modify) {
            refusePosition(modify.getNewPosition());
            modify(modify.getOldColumn(), modify.getNewColumn());
        } else if (change instanceof TableChange.SetOption set) {
            refuseIfOfStoredColumn(set.getKey());
        } else if (change instanceof TableChange.ResetOption reset) {
            refuseIfOfStoredColumn(reset.getKey());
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
        LogicalType given = after.getDataType().getLogicalType();
        // A key's column stays NOT NULL, whether or not the statement repeats that.
        LogicalType to = key.contains(after.getName()) ? given.copy(false) : given;
        if (!before.isPhysical() || (before.getName().equals(after.getName()) && from.equals(to))) {
            return;
        }
        ColumnAlteration.Builder alteration =
                new ColumnAlteration.Builder(OpenTable.quote(before.getName()));
        if (!before.getName().equals(after.getName())) {
            newFields(List.of(new RowType.RowField(after.getName(), new IntType())), Map.of());
            alteration.rename(after.getName());
            moveIndexOptions(before.getName(), after.getName());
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
            widened.add(before.getName());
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
    static ArrowType named(String spelling) {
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

    /** Returns the indexes that Lance has dropped on the way. */
    WidenedIndexes apply(TableLocation location) throws IOException {
        List<Field> fields = added.isEmpty() ? List.of() : newFields(added, options);
        try (OpenTable table = OpenTable.of(location, VersionChoice.LATEST)) {
            WidenedIndexes indexes = WidenedIndexes.of(table, widened);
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
            return indexes;
        }
    }
}
