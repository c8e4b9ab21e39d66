package dev.featuresink.common;

import java.util.Collection;
import java.util.Comparator;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/** Finds the name that a user probably meant. */
@Internal
public final class Suggestions {
    private Suggestions() {}

    /** Returns " Did you mean 'x'?" if a known name is close, and otherwise lists them all. */
    public static String forName(String given, Collection<String> known) {
        return known.stream()
                .min(Comparator.comparingInt(name -> distance(given, name)))
                .filter(name -> isAlike(given, name))
                .map(name -> " Did you mean '" + name + "'?")
                .orElseGet(() -> " Known names: " + new TreeSet<>(known) + ".");
    }

    private static boolean isAlike(String given, String name) {
        int edits = distance(given, name);
        // Two edits turn any short name into any other.
        return edits <= Math.max(2, given.length() / 3)
                && edits < Math.max(given.length(), name.length());
    }

    private static int distance(String a, String b) {
        int[] costs = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 0; i < a.length(); i++) {
            int diagonal = costs[0]++;
            for (int j = 0; j < b.length(); j++) {
                int replace = diagonal + (a.regionMatches(true, i, b, j, 1) ? 0 : 1);
                diagonal = costs[j + 1];
                costs[j + 1] = Math.min(replace, 1 + Math.min(costs[j], diagonal));
            }
        }
        return costs[b.length()];
    }
}
