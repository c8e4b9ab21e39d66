package dev.featuresink.lance.merge;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Merge options for rows of {@code (id, time, a, b)}, with a plain statement of what they mean. A
 * row is the last three values.
 */
enum ModelledEngine {
    DEDUPLICATE() {
        @Override
        List<Long> apply(List<Long> row, List<Long> change, boolean deletes) {
            return deletes ? null : change;
        }
    },
    SEQUENCE("sequence.field=time") {
        @Override
        List<Long> apply(List<Long> row, List<Long> change, boolean deletes) {
            return row != null && change.get(0) < row.get(0) ? row : deletes ? null : change;
        }
    },
    FIRST_ROW("merge-engine=first-row", "ignore-delete=true") {
        @Override
        List<Long> apply(List<Long> row, List<Long> change, boolean deletes) {
            return row != null || deletes ? row : change;
        }
    },
    PARTIAL_UPDATE("merge-engine=partial-update", "partial-update.remove-record-on-delete=true") {
        @Override
        List<Long> apply(List<Long> row, List<Long> change, boolean deletes) {
            return deletes
                    ? null
                    : row == null
                            ? change
                            : IntStream.range(0, 3)
                                    .mapToObj(
                                            i -> change.get(i) == null ? row.get(i) : change.get(i))
                                    .toList();
        }
    },
    AGGREGATION(
            "merge-engine=aggregation",
            "fields.time.aggregate-function=sum",
            "fields.a.aggregate-function=sum",
            "fields.b.aggregate-function=sum") {
        @Override
        List<Long> apply(List<Long> row, List<Long> change, boolean deletes) {
            if (row == null) {
                return deletes ? null : change;
            }
            return IntStream.range(0, 3)
                    .mapToObj(
                            i ->
                                    change.get(i) == null
                                            ? row.get(i)
                                            : (Long)
                                                    (Objects.requireNonNullElse(row.get(i), 0L)
                                                            + (deletes ? -1 : 1) * change.get(i)))
                    .toList();
        }
    };

    static final String COLUMNS = "id BIGINT, `time` BIGINT, a BIGINT, b BIGINT";

    private final List<String> options;

    ModelledEngine(String... options) {
        this.options = List.of(options);
    }

    String[] options() {
        return options.toArray(String[]::new);
    }

    /** Null stands for no row. */
    abstract List<Long> apply(List<Long> row, List<Long> change, boolean deletes);
}
