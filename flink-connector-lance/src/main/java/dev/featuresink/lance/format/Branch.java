package dev.featuresink.lance.format;

import dev.featuresink.common.storage.TableLocation;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A branch of a table. Lance keeps it as a table of its own in {@code tree/<name>}, whose first
 * version refers to the files of the version that it starts from.
 *
 * @param parent the branch that it starts from, or null for the main one
 * @param start the parent's version that it starts from, which is also its own first version
 */
@Internal
public record Branch(String name, @Nullable String parent, long start) {
    /** What Lance calls the table itself, among its branches. */
    public static final String MAIN = "main";

    static final String DIRECTORY = "tree";

    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}._-]+(/[\\p{L}\\p{N}._-]+)*");

    /** Returns the name if Lance allows it. Such a name can't lead out of the table's directory. */
    public static String checkName(String name) {
        if (!NAME.matcher(name).matches()
                || name.contains("..")
                || name.endsWith(".lock")
                || ("/" + name + "/").contains("/./")) {
            throw new IllegalArgumentException(
                    "'%s' can't name a branch. Use letters, digits, '.', '-' and '_', in parts with '/' between them. A name has no '..', and doesn't end in '.lock'."
                            .formatted(name));
        }
        return name;
    }

    /** Where a table's branch of this name is, or would be. */
    public static TableLocation locate(TableLocation table, String name) {
        return table.child(keyOf(name));
    }

    /** Its directory, from the main table's root. */
    public static String keyOf(String name) {
        return DIRECTORY + "/" + checkName(name);
    }
}
