package dev.featuresink.lance.dataset;

import java.util.HashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The columns in a filter that the connector wrote, which has every name in backticks and every
 * negation in parentheses of its own.
 *
 * @param negated those that are under a {@code NOT} or before a {@code <>}
 */
record FilterColumns(Set<String> all, Set<String> negated) {
    private static final Pattern TOKEN = Pattern.compile("(?:`[^`]*+`)++|'[^']*+'|[()]|NOT|<>");

    static FilterColumns of(String filter) {
        FilterColumns columns = new FilterColumns(new HashSet<>(), new HashSet<>());
        int depth = 0;
        int negatedFrom = Integer.MAX_VALUE;
        String name = "";
        for (Matcher tokens = TOKEN.matcher(filter); tokens.find(); ) {
            String token = tokens.group();
            switch (token.charAt(0)) {
                case '(' -> depth++;
                case ')' -> {
                    depth--;
                    negatedFrom = depth < negatedFrom ? Integer.MAX_VALUE : negatedFrom;
                }
                case 'N' -> negatedFrom = Math.min(negatedFrom, depth);
                case '<' -> columns.negated.add(name);
                case '`' -> {
                    name = token.substring(1, token.length() - 1).replace("``", "`");
                    columns.all.add(name);
                    if (depth >= negatedFrom) {
                        columns.negated.add(name);
                    }
                }
                default -> {
                    // A text is matched only so that its letters are passed over.
                }
            }
        }
        return columns;
    }
}
