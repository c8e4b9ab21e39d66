package dev.featuresink.lance.table;

import dev.featuresink.common.options.OptionValues;
import dev.featuresink.lance.LanceSourceOptions;
import dev.featuresink.lance.dataset.TextQuery;
import dev.featuresink.lance.filter.SearchFilter;
import dev.featuresink.lance.source.Scan;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A table's options, with those of one call of {@code full_text_search} on top.
 *
 * @param reading the call's options that decide which version is read, and when
 */
record TextSearchOptions(
        OptionValues all,
        Map<String, String> reading,
        TextQuery.Match match,
        int slop,
        @Nullable SearchFilter filter,
        boolean usesIndex) {

    static TextSearchOptions of(Map<String, String> ofTable, Map<String, String> ofCall) {
        ofCall.forEach(
                (key, value) -> {
                    if (key == null || value == null) {
                        throw new IllegalArgumentException(
                                "The map of %s has a NULL, at the key '%s'."
                                        .formatted(FullTextSearch.NAME, key));
                    }
                });
        // No call can set a path, and so send the catalog's credentials elsewhere.
        CallOptions.check(
                FullTextSearch.NAME, ofCall.keySet(), LanceSourceOptions.TEXT_SEARCHES, List.of());
        OptionValues all = OptionValues.ofTable(LanceTableFactory.OPTIONS, ofTable);
        ofCall.forEach(all::set);
        TextQuery.Match match = all.get(LanceSourceOptions.MATCH);
        int slop = all.get(LanceSourceOptions.SLOP);
        if (ofCall.containsKey(LanceSourceOptions.SLOP.key()) && match != TextQuery.Match.PHRASE) {
            throw new IllegalArgumentException(
                    "'search.slop' is for phrases. Set 'search.match' to 'phrase', or remove it.");
        }
        Map<String, String> reading = new TreeMap<>(ofCall);
        reading.keySet().removeIf(key -> key.startsWith("search."));
        return new TextSearchOptions(
                all,
                reading,
                match,
                slop,
                LanceSourceOptions.searchFilter(all).orElse(null),
                all.get(LanceSourceOptions.USE_INDEX));
    }

    Scan scan(RowType columns) {
        return LanceSourceOptions.scan(all, columns);
    }
}
