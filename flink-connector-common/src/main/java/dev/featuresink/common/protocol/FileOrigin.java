package dev.featuresink.common.protocol;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * Who opened a file and when, as its name tells: {@code flink-<run>-<checkpoint>-<writer>-<n>}.
 *
 * @param checkpoint the last checkpoint that the writer had passed, or 0
 */
@Internal
public record FileOrigin(String run, long checkpoint, String writer) {
    private static final Pattern NAME =
            Pattern.compile("flink-(\\p{XDigit}{16})-(\\d{1,18})-(\\p{XDigit}{16})-\\d+(\\..*)?");

    /** The origin of a file, unless someone else wrote it. */
    public static Optional<FileOrigin> of(String fileName) {
        Matcher parts = NAME.matcher(fileName);
        return parts.matches()
                ? Optional.of(
                        new FileOrigin(
                                parts.group(1), Long.parseLong(parts.group(2)), parts.group(3)))
                : Optional.empty();
    }

    static String prefixOf(String run) {
        return "flink-" + run + "-";
    }

    /** The name of the writer's n-th file, to which a format adds a dot and an extension. */
    public String stem(long n) {
        return prefixOf(run) + checkpoint + "-" + writer + "-" + n;
    }
}
