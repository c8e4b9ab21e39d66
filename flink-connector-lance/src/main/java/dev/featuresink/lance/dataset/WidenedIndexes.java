package dev.featuresink.lance.dataset;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.lance.Dataset;
import org.lance.index.Index;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.schema.LanceField;

/**
 * The indexes of columns that get a wider type. Lance drops them without a word
 * (lance-format/lance#7158), so they are noted before the change, and built again after it.
 */
@Internal
public record WidenedIndexes(List<Lost> indexes) {
    /** An index that is to be built again. */
    record Lost(String name, String column, IndexType type) {
        String kind() {
            return type.name().toLowerCase(Locale.ROOT);
        }

        IndexOptions options() {
            IndexParams parameters =
                    IndexParams.builder()
                            .setScalarIndexParams(ScalarIndexParams.create(kind()))
                            .build();
            return IndexOptions.builder(List.of(OpenVersion.quote(column)), type, parameters)
                    .withIndexName(name)
                    .replace(true)
                    .build();
        }
    }

    /** Throws {@link IllegalArgumentException} for an index that can't be built again. */
    static WidenedIndexes of(OpenVersion table, Set<String> columns) throws IOException {
        List<Lost> lost =
                columns.isEmpty()
                        ? List.of()
                        : table.call("list the indexes of", dataset -> on(dataset, columns));
        for (Lost index : lost) {
            if (index.type() != IndexType.BTREE && index.type() != IndexType.BITMAP) {
                throw new IllegalArgumentException(
                        "Column '%s' has the index '%s', which a wider type would drop, and only a btree or a bitmap can be built again here. Drop the index with the program that built it, and build it again afterwards."
                                .formatted(index.column(), index.name()));
            }
        }
        return new WidenedIndexes(lost);
    }

    private static List<Lost> on(Dataset dataset, Set<String> columns) {
        List<Lost> lost = new ArrayList<>();
        List<Index> segments = dataset.getIndexes();
        for (LanceField field : dataset.getLanceSchema().fields()) {
            for (Index segment : segments) {
                if (columns.contains(field.getName()) && segment.fields().contains(field.getId())) {
                    lost.add(new Lost(segment.name(), field.getName(), segment.indexType()));
                }
            }
        }
        return lost.stream().distinct().toList();
    }

    public void rebuild(LanceTable altered) throws IOException {
        for (int i = 0; i < indexes.size(); i++) {
            Lost index = indexes.get(i);
            try (OpenVersion table = altered.openLatest()) {
                table.change("build an index of", dataset -> dataset.createIndex(index.options()));
            } catch (IOException e) {
                List<String> missing =
                        indexes.stream()
                                .skip(i)
                                .map(lost -> "the %s of '%s'".formatted(lost.kind(), lost.column()))
                                .toList();
                throw new IOException(
                        "The columns have changed, but these indexes are gone: %s. Build them with sys.create_index. %s"
                                .formatted(String.join(", ", missing), e.getMessage()),
                        e);
            }
        }
    }
}
