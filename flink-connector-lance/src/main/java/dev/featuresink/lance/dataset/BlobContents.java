package dev.featuresink.lance.dataset;

import dev.featuresink.lance.format.FileLayout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.LargeVarBinaryVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** A scanned batch with the bytes of its blobs, where the scan gives their positions and sizes. */
final class BlobContents implements AutoCloseable {
    private final List<FieldVector> blobs = new ArrayList<>();
    private final List<FieldVector> columns = new ArrayList<>();
    private final Schema schema;
    private final int rows;

    private BlobContents(Schema schema, int rows) {
        this.schema = schema;
        this.rows = rows;
    }

    /** The batch must have the table's columns, and then the rows' ids. It is not copied. */
    static BlobContents of(
            OpenVersion table, Schema schema, VectorSchemaRoot batch, BufferAllocator allocator)
            throws IOException {
        List<Field> fields = new ArrayList<>();
        for (Field column : schema.getFields()) {
            fields.add(
                    FileLayout.isBlob(column)
                            ? column
                            : batch.getSchema().findField(column.getName()));
        }
        BlobContents contents = new BlobContents(new Schema(fields), batch.getRowCount());
        try {
            for (Field field : fields) {
                contents.columns.add(
                        FileLayout.isBlob(field)
                                ? contents.read(table, field, batch, allocator)
                                : batch.getVector(field.getName()));
            }
            return contents;
        } catch (IOException | RuntimeException e) {
            contents.close();
            throw e;
        }
    }

    /** Whether a scanned blob is null or has no bytes. */
    static boolean isEmpty(StructVector descriptions, int row) {
        return isNull(descriptions, row)
                || descriptions.getChild("size", UInt8Vector.class).get(row) == 0;
    }

    private static boolean isNull(StructVector descriptions, int row) {
        return descriptions.isNull(row) || descriptions.getChild("size").isNull(row);
    }

    private FieldVector read(
            OpenVersion table, Field field, VectorSchemaRoot batch, BufferAllocator allocator)
            throws IOException {
        StructVector descriptions = (StructVector) batch.getVector(field.getName());
        UInt8Vector ids = (UInt8Vector) batch.getVector("_rowid");
        LargeVarBinaryVector values = new LargeVarBinaryVector(field, allocator);
        blobs.add(values);
        for (int row = 0; row < rows; row++) {
            if (!isEmpty(descriptions, row)) {
                values.setSafe(row, table.readBlob(field.getName(), ids.get(row)));
            } else if (!isNull(descriptions, row)) {
                values.setSafe(row, new byte[0]);
            }
        }
        values.setValueCount(rows);
        return values;
    }

    VectorSchemaRoot batch() {
        return new VectorSchemaRoot(schema, columns, rows);
    }

    @Override
    public void close() {
        blobs.forEach(FieldVector::close);
    }
}
