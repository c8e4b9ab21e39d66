package dev.featuresink.lance.sink;

import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.sink.Subtask;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.upsert.KeySpace;
import dev.featuresink.lance.upsert.ReplacedRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Writes upserts and deletes: each new row to a data file, and each change's key to one of the
 * {@link KeyFiles}. At a barrier it adds a file that says which rows the changes replace.
 */
final class UpsertWriter implements KeyedWriter {
    private static final RowData PUT = GenericRowData.of(false);
    private static final RowData DELETE = GenericRowData.of(true);
    private static final int KEYS_SHARE_OF_MEMORY = 8;

    private final Supplier<String> stems;
    private final ChangeCheck check;
    private final ProjectedRowData keyOfRow;
    private final JoinedRowData keyAndKind = new JoinedRowData();
    private final RollingFileWriter rows;
    private final RollingFileWriter keys;
    private final HotKeys hotKeys;
    private final LanceTable table;
    private final ReplacedRows replaced;

    /** Finished files that have not been handed over. */
    private final List<PendingFile> finished = new ArrayList<>();

    UpsertWriter(
            TableLoader loader,
            PrimaryKey key,
            FileLayout layout,
            WriteLimits limits,
            Subtask subtask,
            KeySpace space,
            Supplier<String> stems)
            throws IOException {
        this.stems = stems;
        check = new ChangeCheck(loader.location(), key);
        keyOfRow = ProjectedRowData.from(key.positions());
        List<Field> stored = key.storedIn(layout, loader.location());
        List<RowType.RowField> columns = new ArrayList<>(key.type().getFields());
        List<Field> fields = new ArrayList<>(stored);
        columns.add(new RowType.RowField(KeyFiles.DELETES, new BooleanType(false)));
        fields.add(Field.notNullable(KeyFiles.DELETES, ArrowType.Bool.INSTANCE));
        long keyBytes = limits.bufferBytes() / KEYS_SHARE_OF_MEMORY;
        rows =
                new RollingFileWriter(
                        loader,
                        key.rowType(),
                        layout,
                        limits.withBuffer(limits.bufferBytes() - keyBytes),
                        stems);
        keys =
                new RollingFileWriter(
                        loader,
                        new RowType(columns),
                        new FileLayout(new Schema(fields), layout.format()),
                        limits.withBuffer(keyBytes),
                        () -> stems.get() + KeyFiles.MARK);
        hotKeys = new HotKeys(key, keyBytes, new ToFiles());
        table = loader.load();
        replaced = new ReplacedRows(table, stored, new KeyShare(key, subtask), space);
        keys.showBatchesTo(replaced::add);
    }

    @Override
    public void start(BitSet expected, boolean overwrites) throws IOException {
        replaced.start(expected, overwrites);
    }

    @Override
    public String layout() {
        return rows.layout();
    }

    @Override
    public void write(RowData change) throws IOException {
        check.check(change);
        hotKeys.write(change);
    }

    private final class ToFiles implements HotKeys.Output {
        @Override
        public long check(RowData change) {
            return keys.check(keyOf(change))
                    + (ChangeCheck.deletes(change) ? 0 : rows.check(change));
        }

        @Override
        public void write(RowData change) throws IOException {
            if (!ChangeCheck.deletes(change)) {
                rows.write(change);
            }
            keys.write(keyOf(change));
        }

        private RowData keyOf(RowData change) {
            return keyAndKind.replace(
                    keyOfRow.replaceRow(change), ChangeCheck.deletes(change) ? DELETE : PUT);
        }
    }

    /** A key file counts as having no rows, as it adds none to the table. */
    @Override
    public List<PendingFile> finishFiles() throws IOException {
        hotKeys.release();
        rows.startFinishing();
        keys.startFinishing();
        replaced.followTable();
        finished.addAll(rows.finishFiles());
        keys.finishFiles()
                .forEach(file -> finished.add(new PendingFile(file.name(), 0, file.bytes())));
        if (!finished.isEmpty()) {
            finished.add(replaced.writeFindings(finished, stems.get()));
        }
        List<PendingFile> files = List.copyOf(finished);
        finished.clear();
        return files;
    }

    @Override
    public void close() throws IOException {
        try (table;
                replaced;
                keys;
                rows) {
            table.dataFiles().delete(finished.stream().map(PendingFile::name).toList());
        }
    }
}
