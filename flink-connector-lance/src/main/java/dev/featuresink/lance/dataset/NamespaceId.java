package dev.featuresink.lance.dataset;

import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/** The names that lead from a namespace's root to a table, or to a namespace within it. */
@Internal
public record NamespaceId(List<String> names) implements Serializable {
    public static final NamespaceId ROOT = new NamespaceId(List.of());

    /** Lance makes paths and URLs of the names, and doesn't get other characters back intact. */
    private static final Pattern NAME = Pattern.compile("\\w([\\w.-]{0,198}[\\w-])?");

    public NamespaceId {
        names = List.copyOf(names);
        for (String name : names) {
            if (!isAllowed(name)) {
                throw new IllegalArgumentException(
                        "'%s' can't be a name in a namespace. Use up to 200 ASCII letters, digits, '_', and inside them '-' and dots."
                                .formatted(name));
            }
        }
    }

    /** Reads names with {@code $} between them, as Lance writes an id. */
    public static NamespaceId parse(String text) {
        return new NamespaceId(List.of(text.split("\\$", -1)));
    }

    public static boolean isAllowed(String name) {
        return NAME.matcher(name).matches();
    }

    public NamespaceId child(String name) {
        return new NamespaceId(Stream.concat(names.stream(), Stream.of(name)).toList());
    }

    @Override
    public String toString() {
        return String.join("$", names);
    }
}
