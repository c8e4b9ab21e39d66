package dev.featuresink.lance.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.faults.ForwardingFormat;
import dev.featuresink.common.faults.ForwardingWriter;
import dev.featuresink.common.sink.FormatWriter;
import dev.featuresink.common.sink.SinkFormat;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import dev.featuresink.lance.testing.AllTypes;
import dev.featuresink.lance.testing.LanceTestTable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Runs the fault suites through the upsert path, against a map that the ids imply.
 *
 * <p>A writer keeps its ids in a linked list. For each new id it inserts a wrong row and corrects
 * it, updates the row of the id before to point to it, and moves a marker from that id to the new
 * one. A version in which a change was lost, repeated or reordered has a key twice, or a broken
 * link.
 */
class UpsertTestTable extends LanceTestTable {
    private static final RowType ROW_TYPE =
            AllTypes.rowType("id BIGINT, negated BIGINT, previous BIGINT, following BIGINT");

    UpsertTestTable(Path directory) {
        super(directory);
    }

    UpsertTestTable(String uri, Map<String, String> storage) {
        super(uri, storage);
    }

    UpsertTestTable(TableLoader loader) {
        super(loader, Map.of());
    }

    private static long markerOf(long id) {
        return -1 - id;
    }

    @Override
    public SinkFormat format() {
        return new Linking(
                new LanceFormat(
                        loader(),
                        new LayoutRequest(ROW_TYPE, Map.of(), null),
                        new WriteLimits(1_000, 1L << 30, 8L << 20),
                        new PrimaryKey(ROW_TYPE, List.of("id"))));
    }

    private static final class Linking extends ForwardingFormat {
        private static final long serialVersionUID = 1L;

        Linking(SinkFormat real) {
            super(real);
        }

        @Override
        public FormatWriter openWriter(Supplier<String> fileStems) throws IOException {
            return new ForwardingWriter(super.openWriter(fileStems)) {
                private Long last;
                private Long beforeLast;

                @Override
                public void write(RowData row) throws IOException {
                    long id = row.getLong(0);
                    super.write(GenericRowData.of(id, id + 1, null, null));
                    super.write(GenericRowData.ofKind(RowKind.UPDATE_AFTER, id, -id, last, null));
                    super.write(GenericRowData.of(markerOf(id), null, null, null));
                    if (last != null) {
                        super.write(
                                GenericRowData.ofKind(
                                        RowKind.UPDATE_AFTER, last, -last, beforeLast, id));
                        super.write(
                                GenericRowData.ofKind(
                                        RowKind.DELETE, markerOf(last), null, null, null));
                    }
                    beforeLast = last;
                    last = id;
                }
            };
        }
    }

    /** Four rows for each id, and one less for each of up to three writers. */
    @Override
    public long idsBehind(long rowsWritten) {
        return (rowsWritten + 3) / 4;
    }

    @Override
    protected List<Long> idsOf(List<Map<String, Object>> rows) {
        Map<Object, Map<String, Object>> byKey = new HashMap<>();
        rows.forEach(
                row ->
                        assertThat(byKey.put(row.get("id"), row))
                                .as("a second row of its key")
                                .isNull());
        List<Long> ids = new ArrayList<>();
        for (Map<String, Object> row : rows) {
            long id = (Long) row.get("id");
            boolean right;
            if (id < 0) {
                right =
                        byKey.containsKey(markerOf(id))
                                && byKey.get(markerOf(id)).get("following") == null;
            } else {
                ids.add(id);
                boolean foreign = row.get("previous") == null && row.get("following") == null;
                right =
                        Objects.equals(row.get("negated"), -id)
                                && links(byKey, row.get("previous"), "following", id)
                                && links(byKey, row.get("following"), "previous", id)
                                && (foreign
                                        || row.get("following") != null
                                        || byKey.containsKey(markerOf(id)));
            }
            assertThat(right).withFailMessage(() -> row + " does not fit " + rows).isTrue();
        }
        return ids;
    }

    private static boolean links(
            Map<Object, Map<String, Object>> rows, Object neighbour, String back, long id) {
        return neighbour == null
                || (rows.containsKey(neighbour)
                        && Objects.equals(rows.get(neighbour).get(back), id));
    }
}
