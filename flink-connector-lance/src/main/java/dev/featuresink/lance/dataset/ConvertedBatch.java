package dev.featuresink.lance.dataset;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** A view of a batch in which some columns have another form. It owns only those columns. */
final class ConvertedBatch implements AutoCloseable {
    private final VectorSchemaRoot source;
    private final BufferAllocator allocator;
    private final List<FieldVector> columns;
    private final List<FieldVector> owned = new ArrayList<>();

    ConvertedBatch(VectorSchemaRoot source, BufferAllocator allocator) {
        this.source = source;
        this.allocator = allocator;
        columns = new ArrayList<>(source.getFieldVectors());
    }

    /** Replaces a column by a vector that {@code copy} fills from the old one. */
    void convert(int column, Field form, BiConsumer<FieldVector, FieldVector> copy) {
        FieldVector target = newVector(form);
        copy.accept(columns.get(column), target);
        target.setValueCount(source.getRowCount());
        columns.set(column, target);
    }

    /** A vector that lives as long as this view. */
    FieldVector newVector(Field field) {
        FieldVector vector = field.createVector(allocator);
        owned.add(vector);
        vector.allocateNew();
        return vector;
    }

    VectorSchemaRoot rows() {
        return new VectorSchemaRoot(
                new Schema(
                        columns.stream().map(FieldVector::getField).toList(),
                        source.getSchema().getCustomMetadata()),
                columns,
                source.getRowCount());
    }

    @Override
    public void close() {
        owned.forEach(FieldVector::close);
    }
}
