package dev.featuresink.lance.sink;

import dev.featuresink.common.UnrecoverableException;
import dev.featuresink.common.protocol.PendingFile;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.format.KeyFiles;
import dev.featuresink.lance.schema.StoredTypes;
import java.io.IOException;
import java.util.ArrayList;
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
import org.apache.flink.types.RowKind;

/**
 * Writes a changelog: each new row to a data file, and each change's key to one of the {@link
 * KeyFiles}. It remembers no key, and leaves it to the committer to find which rows are replaced.
 */
final class ChangeWriter implements FormatWriter {
    private static final RowData PUT = GenericRowData.of(false);
    private static final RowData DELETE = GenericRowData.of(true);
    private static final int KEYS_SHARE_OF_MEMORY = 8;

    private final TableLocation location;
    private final PrimaryKey key;
    private final int[] positions;
    private final ProjectedRowData keyOfRow;
    private final JoinedRowData change = new JoinedRowData();
    private final RollingFileWriter rows;
    private final RollingFileWriter keys;

    ChangeWriter(
            TableLoader loader,
            PrimaryKey key,
            FileLayout layout,
            WriteLimits limits,
            Supplier<String> stems)
            throws IOException {
        this.location = loader.location();
        this.key = key;
        positions = key.positions();
        keyOfRow = ProjectedRowData.from(positions);
        List<RowType.RowField> columns = new ArrayList<>();
        List<Field> fields = new ArrayList<>();
        for (int position : positions) {
            RowType.RowField column = key.rowType().getFields().get(position);
            Field stored = layout.schema().findField(column.getName());
            if (StoredTypes.isBlob(stored)) {
                throw new UnrecoverableException(
                        "Column '%s' of %s is a blob, and can't be in the primary key."
                                .formatted(column.getName(), location));
            }
            columns.add(column);
            fields.add(stored);
        }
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
    }

    @Override
    public String layout() {
        return rows.layout();
    }

    @Override
    public void write(RowData row) throws IOException {
        boolean deletes =
                row.getRowKind() == RowKind.DELETE || row.getRowKind() == RowKind.UPDATE_BEFORE;
        if (row.getArity() != key.rowType().getFieldCount()) {
            throw new UnrecoverableException(
                    "The sink of %s expects %d fields, but a row has %d."
                            .formatted(location, key.rowType().getFieldCount(), row.getArity()));
        }
        for (int i = 0; i < positions.length; i++) {
            if (row.isNullAt(positions[i])) {
                throw new UnrecoverableException(
                        "Column '%s' is in the primary key of %s, but a row has null. Filter such rows out, or give them a value."
                                .formatted(key.columns().get(i), location));
            }
        }
        if (!deletes) {
            rows.write(row);
        }
        keys.write(change.replace(keyOfRow.replaceRow(row), deletes ? DELETE : PUT));
    }

    /** A key file counts as having no rows, as it adds none to the table. */
    @Override
    public List<PendingFile> finishFiles() throws IOException {
        List<PendingFile> files = new ArrayList<>(rows.finishFiles());
        keys.finishFiles()
                .forEach(file -> files.add(new PendingFile(file.name(), 0, file.bytes())));
        return files;
    }

    @Override
    public void close() throws IOException {
        try (keys) {
            rows.close();
        }
    }
}
