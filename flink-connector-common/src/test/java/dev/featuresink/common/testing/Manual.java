package dev.featuresink.common.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The pages under docs/. */
public final class Manual {
    private Manual() {}

    public static String page(String name) throws IOException {
        return Files.readString(Path.of(System.getProperty("project.root"), "docs", name));
    }

    /** A page's code blocks in one language, in order. */
    public static List<String> snippets(String page, String language) throws IOException {
        return Pattern.compile("```" + language + "\n(.*?)```", Pattern.DOTALL)
                .matcher(page(page))
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
