package dev.featuresink.e2e.benchmark;

import java.io.IOException;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.LongFunction;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** The kinds of rows that the benchmarks write. Every row is a new object with new values. */
public enum Workload {
    VECTORS_768("768 floats", 1_000_000, 768),
    VECTORS_128("128 floats", 3_000_000, 128),
    SCALARS("scalars", 20_000_000, 0),
    FLIGHTS("flights", 20_000_000, 0),
    BLOBS("100 KB blobs", 20_000, 0);

    public static final String VECTOR_COLUMN = "embedding";
    public static final String BLOB_COLUMN = "image";

    private static final String SCALAR_COLUMNS = "id BIGINT, ts BIGINT, name STRING, score DOUBLE";
    private static final long FIRST_MILLIS = 1_700_000_000_000L;
    private static final int NAMES = 1000;
    private static final int BLOB_BYTES = 100_000;

    private final String label;
    private final long rows;
    private final int dimension;

    Workload(String label, long rows, int dimension) {
        this.label = label;
        this.rows = rows;
        this.dimension = dimension;
    }

    public String label() {
        return label;
    }

    /** How many rows a run has at scale 1. */
    public long rows() {
        return rows;
    }

    /** The length of {@link #VECTOR_COLUMN}, or 0 if there is none. */
    public int dimension() {
        return dimension;
    }

    /** The columns, as in SQL. */
    public String columns() {
        return switch (this) {
            case VECTORS_768, VECTORS_128 ->
                    SCALAR_COLUMNS + ", " + VECTOR_COLUMN + " ARRAY<FLOAT>";
            case SCALARS -> SCALAR_COLUMNS;
            case FLIGHTS -> Flights.COLUMNS;
            case BLOBS -> SCALAR_COLUMNS + ", " + BLOB_COLUMN + " BYTES";
        };
    }

    public RowType rowType() {
        return (RowType)
                LogicalTypeParser.parse(
                        "ROW<" + columns() + "> NOT NULL", getClass().getClassLoader());
    }

    /** Makes the row for a sequence number. For one thread. */
    public LongFunction<RowData> generator(long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        if (this == FLIGHTS) {
            Flights flights = new Flights();
            return number -> flights.row(number, random);
        }
        String[] names = new String[NAMES];
        Arrays.setAll(names, i -> "user-" + i);
        return number -> {
            GenericRowData row = new GenericRowData(this == SCALARS ? 4 : 5);
            row.setField(0, number);
            row.setField(1, FIRST_MILLIS + number);
            row.setField(2, StringData.fromString(names[random.nextInt(NAMES)]));
            row.setField(3, random.nextDouble());
            if (this != SCALARS) {
                row.setField(4, this == BLOBS ? blob(random) : vector(random));
            }
            return row;
        };
    }

    private GenericArrayData vector(SplittableRandom random) {
        float[] vector = new float[dimension];
        for (int i = 0; i < vector.length; i++) {
            vector[i] = random.nextFloat();
        }
        return new GenericArrayData(vector);
    }

    private static byte[] blob(SplittableRandom random) {
        byte[] blob = new byte[BLOB_BYTES];
        java.nio.ByteBuffer words = java.nio.ByteBuffer.wrap(blob);
        while (words.hasRemaining()) {
            words.putLong(random.nextLong());
        }
        return blob;
    }
}
