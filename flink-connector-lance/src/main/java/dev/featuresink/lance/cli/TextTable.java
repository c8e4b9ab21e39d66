package dev.featuresink.lance.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Lines up rows of values for people. */
final class TextTable {
    private final List<List<String>> rows = new ArrayList<>();

    TextTable row(@Nullable Object... cells) {
        // A table's names could otherwise send escape codes to a terminal.
        rows.add(
                Arrays.stream(cells)
                        .map(cell -> Objects.toString(cell, "-").replaceAll("\\p{Cc}", "?"))
                        .toList());
        return this;
    }

    @Override
    public String toString() {
        int[] widths = new int[rows.get(0).size()];
        Arrays.setAll(
                widths,
                i -> rows.stream().mapToInt(row -> row.get(i).length()).max().orElseThrow());
        return rows.stream()
                .map(
                        row ->
                                IntStream.range(0, widths.length)
                                        .mapToObj(
                                                i ->
                                                        row.get(i)
                                                                + " "
                                                                        .repeat(
                                                                                widths[i]
                                                                                        - row.get(i)
                                                                                                .length()))
                                        .collect(Collectors.joining("  "))
                                        .stripTrailing())
                .collect(Collectors.joining(System.lineSeparator()));
    }
}
