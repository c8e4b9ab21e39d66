package dev.featuresink.lance.differential;

import java.util.Arrays;
import java.util.BitSet;
import java.util.function.IntPredicate;
import org.apache.flink.table.data.RowData;

/** What a table must hold: for each id, the digest of each column. */
final class Model {
    private final TablePlan plan;
    private final RowData.FieldGetter[] getters;
    private final Digest[] digests;
    private final int[][] rows;

    Model(TablePlan plan, int ids) {
        this.plan = plan;
        getters = Digest.getters(plan.type().getChildren());
        digests = new Digest[getters.length];
        Arrays.setAll(
                digests,
                i ->
                        plan.optionsOf(i).blob()
                                ? Digest.ofBlob()
                                : Digest.of(plan.type().getTypeAt(i)));
        rows = new int[ids][];
    }

    /** The row's id, and then the digests of its other columns. */
    int[] digest(RowData row) {
        int[] digest = new int[digests.length];
        digest[TablePlan.ID] = row.getInt(TablePlan.ID);
        for (int i = TablePlan.K; i < digest.length; i++) {
            digest[i] = digests[i].add(0, getters[i].getFieldOrNull(row));
        }
        return digest;
    }

    void put(RowData row) {
        rows[row.getInt(TablePlan.ID)] = digest(row);
    }

    void remove(int id) {
        rows[id] = null;
    }

    IntPredicate hasK(Object value) {
        int digest = digests[TablePlan.K].add(0, value);
        return id -> rows[id][TablePlan.K] == digest;
    }

    BitSet idsWhere(IntPredicate condition) {
        BitSet ids = new BitSet();
        for (int id = 0; id < rows.length; id++) {
            ids.set(id, rows[id] != null && condition.test(id));
        }
        return ids;
    }

    /** Compares one answer with the model, row by row and in any order. */
    final class Comparison {
        private final BitSet missing;
        private final int blobBits;

        Comparison(IntPredicate condition, boolean seesBlobs) {
            missing = idsWhere(condition);
            blobBits = seesBlobs ? -1 : Digest.BLOB_SIZE;
        }

        void accept(int[] row) {
            int id = row[TablePlan.ID];
            if (id < 0 || !missing.get(id)) {
                throw new AssertionError("Row %d came twice, or should not come.".formatted(id));
            }
            missing.clear(id);
            for (int i = TablePlan.K; i < row.length; i++) {
                int difference = row[i] ^ rows[id][i];
                if (difference != 0
                        && (!plan.optionsOf(i).blob() || (difference & blobBits) != 0)) {
                    throw new AssertionError(
                            "Row %d has a wrong value in %s."
                                    .formatted(id, plan.type().getFieldNames().get(i)));
                }
            }
        }

        void finish() {
            if (!missing.isEmpty()) {
                throw new AssertionError(
                        "%d rows are missing, first row %d."
                                .formatted(missing.cardinality(), missing.nextSetBit(0)));
            }
        }
    }
}
