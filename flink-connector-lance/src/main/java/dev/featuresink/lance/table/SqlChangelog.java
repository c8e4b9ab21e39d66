package dev.featuresink.lance.table;

import dev.featuresink.common.table.SqlTable;
import dev.featuresink.lance.ChangeOptions;
import dev.featuresink.lance.changes.Changelog;
import dev.featuresink.lance.source.RowOrigin;
import dev.featuresink.lance.source.Scan;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.RowKind;

/** What a SQL table's declaration says about its changelog. */
final class SqlChangelog {
    private SqlChangelog() {}

    /**
     * Throws {@link IllegalArgumentException} for a declaration that can't be read as it stands.
     */
    static Changelog of(SqlTable table, Scan whole) {
        List<String> declared =
                table.definition().getResolvedSchema().getColumns().stream()
                        .filter(Column.MetadataColumn.class::isInstance)
                        .map(
                                column ->
                                        ((Column.MetadataColumn) column)
                                                .getMetadataKey()
                                                .orElse(column.getName()))
                        .filter(key -> !key.equals(RowOrigin.METADATA_KEY))
                        .toList();
        boolean asInserts = declared.contains(Changelog.Metadata.ROW_KIND.key());
        Changelog changelog =
                ChangeOptions.changelog(table.options(), whole, table.primaryKey(), asInserts);
        if (!declared.isEmpty() && changelog.mode() == Changelog.Mode.NONE) {
            throw new IllegalArgumentException(
                    "Only a changelog has METADATA columns. Set 'scan.changelog' to 'upsert' or"
                            + " 'full'.");
        }
        if (asInserts && !table.primaryKey().isEmpty()) {
            throw new IllegalArgumentException(
                    "With 'row_kind', a key has a row for each of its changes, but Flink would plan"
                            + " as if it had one. Remove the PRIMARY KEY, and name the key in"
                            + " 'scan.changelog.key'.");
        }
        if (table.inBatchMode() && !asInserts && changelog.mode() != Changelog.Mode.NONE) {
            throw new IllegalArgumentException(
                    "In batch mode Flink takes only inserts, so each change must be a row that"
                        + " tells its kind. Declare the column 'row_kind STRING METADATA VIRTUAL',"
                        + " or in a catalog read the table '<name>$changes'.");
        }
        return changelog;
    }

    static ChangelogMode kindsOf(Changelog changelog) {
        if (changelog.asInserts() || changelog.mode() == Changelog.Mode.NONE) {
            return ChangelogMode.insertOnly();
        }
        // Unlike Flink's own constant for upserts, this says that a delete has all columns.
        ChangelogMode.Builder kinds =
                ChangelogMode.newBuilder()
                        .addContainedKind(RowKind.INSERT)
                        .addContainedKind(RowKind.DELETE);
        if (changelog.isKeyed()) {
            kinds.addContainedKind(RowKind.UPDATE_AFTER);
        }
        if (changelog.isKeyed() && changelog.mode() == Changelog.Mode.FULL) {
            kinds.addContainedKind(RowKind.UPDATE_BEFORE);
        }
        return kinds.build();
    }

    static Map<String, DataType> metadata() {
        Map<String, DataType> types = new LinkedHashMap<>();
        Arrays.stream(Changelog.Metadata.values())
                .forEach(each -> types.put(each.key(), each.type()));
        // It comes last, as the source adds it after all other columns.
        types.put(RowOrigin.METADATA_KEY, RowOrigin.TYPE);
        return types;
    }

    static List<Changelog.Metadata> metadataNamed(List<String> keys) {
        return keys.stream()
                .filter(key -> !key.equals(RowOrigin.METADATA_KEY))
                .map(key -> Changelog.Metadata.valueOf(key.toUpperCase(Locale.ROOT)))
                .toList();
    }
}
