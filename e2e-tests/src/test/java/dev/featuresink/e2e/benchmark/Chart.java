package dev.featuresink.e2e.benchmark;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** An SVG bar chart of rows a second, with one group of bars, and one scale, for each workload. */
public final class Chart {
    private static final int WIDTH = 760;
    private static final int LABEL_WIDTH = 190;
    private static final int LONGEST_BAR = 470;
    private static final int LINE = 20;

    private final StringBuilder body = new StringBuilder();
    private int y = LINE;

    private Chart() {}

    /** The bars of the contenders whose names start with {@code ours} stand out. */
    public static String of(String title, Collection<Result> results, String ours) {
        Chart chart = new Chart();
        chart.text(10, "font-size=\"15\" font-weight=\"bold\"", title);
        results.stream()
                .collect(
                        Collectors.groupingBy(
                                Result::workload, LinkedHashMap::new, Collectors.toList()))
                .forEach((workload, group) -> chart.group(workload, group, ours));
        return Table.format(
                """
                <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
                <rect width="100%%" height="100%%" fill="white"/>
                %s</svg>
                """,
                WIDTH, chart.y + LINE, chart.body);
    }

    private void group(String workload, List<Result> group, String ours) {
        y += LINE * 3 / 2;
        text(10, "font-weight=\"bold\"", workload);
        double fastest = group.stream().mapToDouble(Result::rowsPerSecond).max().orElseThrow();
        for (Result result : group) {
            y += LINE;
            int length = (int) Math.round(LONGEST_BAR * result.rowsPerSecond() / fastest);
            text(LABEL_WIDTH - 8, "text-anchor=\"end\"", result.contender());
            body.append(
                    Table.format(
                            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"15\" fill=\"%s\"/>\n",
                            LABEL_WIDTH,
                            y - 12,
                            length,
                            result.contender().startsWith(ours) ? "#1f6feb" : "#a8b1bb"));
            text(LABEL_WIDTH + length + 6, "", Table.format("%,.0f", result.rowsPerSecond()));
        }
    }

    private void text(int x, String attributes, String content) {
        String escaped = content.replace("&", "&amp;").replace("<", "&lt;");
        body.append(
                Table.format("<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, escaped));
    }
}
