package dev.featuresink.lance.dataset;

import dev.featuresink.lance.format.IndexSegment;
import dev.featuresink.lance.format.IndexSegment.Kind;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.lance.ipc.ScanOptions;
import org.roaringbitmap.RoaringBitmap;

/**
 * Decides which indexes a query may use. An index must not change an answer, and in Lance 7 many
 * do. Numbers are reports in {@code lance-format/lance}.
 *
 * <ul>
 *   <li>Zone maps and Bloom filters lose rows (4758, 8221, 8504). So only B-trees, bitmaps and
 *       vector indexes are used.
 *   <li>With stable row ids, an updated row keeps its old entries (7359, 8342).
 *   <li>So does a row whose column was rewritten in place (3812, 6493, 7370, 8348).
 *   <li>After a compaction that defers the remapping of indexes, entries point to rows that are
 *       gone (7315, 7374, 9270).
 * </ul>
 *
 * <p>A later compaction erases the signs of a rewrite, but keeps the old entries. So the rows that
 * an index finds are compared with the filter again, and no index serves a negation, where an old
 * entry would hide a row.
 */
final class IndexTrust {
    private final Map<String, List<IndexSegment>> byColumn = new HashMap<>();
    private final Map<String, String> doubts = new HashMap<>();

    IndexTrust(Manifest version) throws IOException {
        List<IndexSegment> segments = version.indexSegments();
        if (segments.isEmpty()) {
            return;
        }
        boolean deferred = segments.stream().anyMatch(IndexSegment::isDeferredRemap);
        for (Manifest.FieldInfo field : version.fields()) {
            for (IndexSegment index : segments) {
                // No comparison is ever answered from a full-text index.
                if (field.parent() < 0
                        && index.fields().contains(field.id())
                        && index.kind() != Kind.FULL_TEXT) {
                    byColumn.computeIfAbsent(field.name(), name -> new ArrayList<>()).add(index);
                    doubtAbout(index, version, deferred)
                            .ifPresent(doubt -> doubts.put(field.name(), doubt));
                }
            }
        }
    }

    static Optional<String> doubtAbout(IndexSegment index, Manifest version) throws IOException {
        return doubtAbout(
                index,
                version,
                version.indexSegments().stream().anyMatch(IndexSegment::isDeferredRemap));
    }

    private static Optional<String> doubtAbout(
            IndexSegment index, Manifest version, boolean deferred) throws IOException {
        if (index.kind() == Kind.OTHER || index.kind() == Kind.UNKNOWN) {
            return Optional.of("it is no B-tree, bitmap, full-text or vector index");
        }
        if (version.hasStableRowIds()) {
            return Optional.of("the table has stable row ids");
        }
        if (deferred) {
            return Optional.of("a compaction has deferred the remapping of the table's indexes");
        }
        return RoaringBitmap.intersects(
                        version.fragmentsRewrittenIn(index.fields()), index.fragments())
                ? Optional.of("the column was rewritten in place")
                : Optional.empty();
    }

    /** For each column whose index is not used, the reason. */
    Map<String, String> doubts() {
        return doubts;
    }

    Optional<String> vectorIndexOn(String column) {
        return byColumn.getOrDefault(column, List.of()).stream()
                .filter(index -> index.kind() == Kind.VECTOR)
                .map(IndexSegment::name)
                .findFirst();
    }

    /** The same scan, which uses scalar indexes only in ways that give the right rows. */
    ScanOptions restrict(ScanOptions scan) {
        String filter = scan.getFilter().orElse(null);
        if (filter == null || !scan.isUseScalarIndex()) {
            return scan;
        }
        FilterColumns columns = FilterColumns.of(filter);
        ScanOptions.Builder restricted = new ScanOptions.Builder(scan);
        // Lance uses all of a filter's indexes, or none.
        if (!any(columns.all(), byColumn::containsKey)
                || any(columns.all(), doubts::containsKey)
                || any(columns.negated(), byColumn::containsKey)) {
            return restricted.useScalarIndex(false).build();
        }
        return restricted.filter("(" + filter + ") AND " + hiddenFromIndexes(filter)).build();
    }

    private static boolean any(Set<String> columns, Predicate<String> test) {
        return columns.stream().anyMatch(test);
    }

    /** The same condition, in a form that Lance can evaluate only on the stored values. */
    static String hiddenFromIndexes(String condition) {
        return "CAST(" + condition + " AS INT) = 1";
    }
}
