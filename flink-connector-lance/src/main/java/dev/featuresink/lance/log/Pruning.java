package dev.featuresink.lance.log;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.dataset.LanceTable;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.ScanRequest;
import dev.featuresink.lance.format.VersionChoice;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds the fragments that a user's filter selects rows from. */
final class Pruning {
    private static final Pattern UNKNOWN_COLUMN = Pattern.compile("No field named (.*?)\\. ");
    private static final Pattern QUOTED = Pattern.compile("'[^']*'|`[^`]*`|\"[^\"]*\"");

    /** Lance's planner recurses, and a stack overflow there would abort the JVM. */
    private static final int MOST_TERMS = 200;

    private static final Pattern OPERATOR =
            Pattern.compile(
                    "(?i)[-+*/%|&^<>=!:.~\\[(]|\\b(and|or|not|is|like|between|in|union|at)\\b");

    private Pruning() {}

    static Set<Integer> fragmentsMatching(LanceTable table, TableSnapshot snapshot, String filter)
            throws IOException {
        String code = QUOTED.matcher(filter).replaceAll(" ");
        if (OPERATOR.matcher(code).results().count() > MOST_TERMS) {
            throw new IllegalArgumentException(
                    "The filter has more than %d operators. Write a list of values with IN."
                            .formatted(MOST_TERMS));
        }
        // Without the parentheses, Lance ignores whatever follows the part that it understands.
        ScanRequest matching = new ScanRequest().filter("(" + filter + ")").withoutIndexes();
        Set<Integer> fragments = new HashSet<>();
        try (OpenVersion open = table.open(table.find(VersionChoice.of(snapshot.version())))) {
            open.forEachAddress(matching, address -> fragments.add((int) (address >>> 32)));
        } catch (IOException e) {
            throwIfTheFilterIsWrong(String.valueOf(e.getMessage()), table.location(), snapshot);
            throw e;
        }
        return fragments;
    }

    private static void throwIfTheFilterIsWrong(
            String failure, TableLocation location, TableSnapshot snapshot) {
        Matcher unknown = UNKNOWN_COLUMN.matcher(failure);
        if (unknown.find()) {
            throw new NotFoundException(
                    "Table %s has no column %s. Its columns: %s."
                            .formatted(
                                    location,
                                    unknown.group(1),
                                    snapshot.columns().stream()
                                            .map(TableSnapshot.Column::name)
                                            .collect(Collectors.joining(", "))));
        }
        int reason = failure.indexOf("Invalid user input: ");
        if (reason >= 0) {
            throw new IllegalArgumentException(
                    "Lance can't use the filter. "
                            + failure.substring(reason).replaceAll(", /\\S+\\.rs:\\d+:\\d+", ""));
        }
    }
}
