package dev.featuresink.lance.dataset;

import dev.featuresink.lance.format.BlobV2;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.UInt1Vector;
import org.apache.arrow.vector.UInt4Vector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** What a scan gives for a column of blobs, in any file format: where each is, and how large. */
record BlobDescriptions(StructVector vector) {
    /** The parts of a description in format 2.2. */
    static final List<Field> PARTS =
            List.of(
                    Field.notNullable("kind", new ArrowType.Int(Byte.SIZE, false)),
                    Field.notNullable("position", new ArrowType.Int(Long.SIZE, false)),
                    Field.notNullable("size", new ArrowType.Int(Long.SIZE, false)),
                    Field.notNullable("blob_id", new ArrowType.Int(Integer.SIZE, false)),
                    Field.notNullable("blob_uri", ArrowType.Utf8.INSTANCE));

    private static final byte[] NO_URI = new byte[0];

    /** A column as a data file has it, without rows. The caller closes its vector. */
    static BlobDescriptions empty(Field column, BufferAllocator allocator) {
        FieldType type =
                new FieldType(true, ArrowType.Struct.INSTANCE, null, Map.of("packed", "true"));
        return new BlobDescriptions(
                (StructVector) new Field(column.getName(), type, PARTS).createVector(allocator));
    }

    /** Describes a blob in the table's own files. */
    void set(int row, int kind, int id, long position, long size) {
        vector.setIndexDefined(row);
        vector.getChild("kind", UInt1Vector.class).setSafe(row, kind);
        vector.getChild("position", UInt8Vector.class).setSafe(row, position);
        vector.getChild("size", UInt8Vector.class).setSafe(row, size);
        vector.getChild("blob_id", UInt4Vector.class).setSafe(row, id);
        vector.getChild("blob_uri", VarCharVector.class).setSafe(row, NO_URI);
    }

    /** The parts of a packed struct need values even in a null. */
    void setNull(int row) {
        set(row, BlobV2.INLINE, 0, 0, 0);
        vector.setNull(row);
    }

    void copy(int row, BlobDescriptions source) {
        if (source.isNull(row)) {
            setNull(row);
        } else {
            set(row, source.kind(row), source.id(row), source.position(row), source.size(row));
            vector.getChild("blob_uri", VarCharVector.class).setSafe(row, source.uri(row));
        }
    }

    boolean isNull(int row) {
        return vector.isNull(row) || vector.getChild("size").isNull(row);
    }

    /** One of {@link BlobV2}'s kinds. The older formats have all blobs in the data file. */
    int kind(int row) {
        return vector.getChild("kind") instanceof UInt1Vector kinds
                ? kinds.get(row)
                : BlobV2.INLINE;
    }

    boolean isExternal(int row) {
        return !isNull(row) && kind(row) == BlobV2.EXTERNAL;
    }

    /** How many bytes of the table's own files a row's blob takes. */
    long ownBytes(int row) {
        return isNull(row) || isExternal(row) ? 0 : size(row);
    }

    long size(int row) {
        return vector.getChild("size", UInt8Vector.class).get(row);
    }

    long position(int row) {
        return vector.getChild("position", UInt8Vector.class).get(row);
    }

    /** The number of the side file, or for an external blob of the base path. */
    int id(int row) {
        return vector.getChild("blob_id", UInt4Vector.class).get(row);
    }

    private byte[] uri(int row) {
        return vector.getChild("blob_uri", VarCharVector.class).get(row);
    }
}
