package dev.featuresink.e2e.benchmark;

import java.util.Collection;
import java.util.Locale;

/** A Markdown table. */
public final class Table {
    private final StringBuilder text = new StringBuilder();

    public Table(String... headings) {
        row(headings);
        text.append("|---".repeat(headings.length)).append("|\n");
    }

    /** Every figure of each result, as the median and the range of its runs. */
    public static Table of(Collection<Result> results) {
        Table table =
                new Table("workload", "sink", "rows", "wall s", "CPU s", "MB written", "peak MB");
        for (Result result : results) {
            table.row(
                    result.workload(),
                    result.contender(),
                    format("%,d", result.rows()),
                    result.wallSeconds().format("%.2f"),
                    result.cpuSeconds().format("%.1f"),
                    result.megabytesWritten().format("%,.0f"),
                    result.peakMegabytes().format("%,.0f"));
        }
        return table;
    }

    /** Formats numbers the same way on every machine. */
    public static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }

    public void row(String... cells) {
        text.append("| ").append(String.join(" | ", cells)).append(" |\n");
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
