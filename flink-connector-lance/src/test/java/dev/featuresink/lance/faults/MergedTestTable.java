package dev.featuresink.lance.faults;

import dev.featuresink.common.faults.ForwardingFormat;
import dev.featuresink.common.faults.ForwardingWriter;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.lance.format.MergeRules;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.DirectJob;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/**
 * Runs the fault suites through a merge engine. Each id's row is made of several changes, one of
 * which comes only with the writer's next id. A change that is lost, repeated or reordered leaves a
 * wrong value.
 */
final class MergedTestTable extends LanceTestTable {
    private static final PrimaryKey KEY =
            new PrimaryKey(
                    AllTypes.rowType("id BIGINT, negated BIGINT, turn BIGINT"), List.of("id"));

    private final MergeRules.Engine engine;

    MergedTestTable(Path directory, MergeRules.Engine engine) {
        super(directory);
        this.engine = engine;
    }

    @Override
    public SinkFormat format() {
        String rule =
                switch (engine) {
                    case DEDUPLICATE -> "sequence.field=turn";
                    case AGGREGATION -> "fields.negated.aggregate-function=sum";
                    case FIRST_ROW, PARTIAL_UPDATE -> "ignore-delete=true";
                };
        return new InPieces(
                DirectJob.merging(
                        location(),
                        KEY,
                        new WriteLimits(1_000, 1L << 30, 8L << 20),
                        "merge-engine=" + engine,
                        rule),
                engine);
    }

    private static final class InPieces extends ForwardingFormat {
        private static final long serialVersionUID = 1L;

        private final MergeRules.Engine engine;

        InPieces(SinkFormat real, MergeRules.Engine engine) {
            super(real);
            this.engine = engine;
        }

        @Override
        public FormatWriter openWriter(Supplier<String> fileStems) throws IOException {
            return new ForwardingWriter(super.openWriter(fileStems)) {
                private Long last;

                @Override
                public void write(RowData row) throws IOException {
                    long id = row.getLong(0);
                    // The two values that the id gets now, and the one that it gets later.
                    List<Long> values =
                            switch (engine) {
                                case DEDUPLICATE, FIRST_ROW -> List.of(-id, id + 1, id + 2);
                                case PARTIAL_UPDATE -> Arrays.asList(id + 1, -id, null);
                                case AGGREGATION -> List.of(-id - 7, 7L, 0L);
                            };
                    super.write(GenericRowData.of(id, values.get(0), 2L));
                    super.write(GenericRowData.of(id, values.get(1), 1L));
                    if (last != null) {
                        super.write(GenericRowData.of(last, values.get(2), 0L));
                    }
                    last = id;
                }
            };
        }
    }

    /**
     * The suites send hundreds, and each writer may write one row of the checkpoint before again.
     */
    @Override
    public long idsBehind(long rowsWritten) {
        return rowsWritten / 100 * 100;
    }

    @Override
    protected List<Long> idsOf(List<Map<String, Object>> rows) {
        rows.forEach(row -> row.remove("turn"));
        return super.idsOf(rows);
    }
}
