package dev.featuresink.common.storage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** Resolves {@code ${env:NAME}} and {@code ${file:PATH}} in the process that uses the value. */
@Internal
public final class SecretReferences {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{(env|file):(.+)}");

    private SecretReferences() {}

    /** Whether a value is a reference. One that only looks like it is refused. */
    public static boolean isReference(String option, String value) {
        boolean reference = REFERENCE.matcher(value).matches();
        if (!reference && value.startsWith("${")) {
            throw new IllegalArgumentException(
                    "Option '%s' starts like a reference. Write ${env:NAME} or ${file:PATH}."
                            .formatted(option));
        }
        return reference;
    }

    public static String resolve(String option, String value) throws UnreachableException {
        Matcher reference = REFERENCE.matcher(value);
        if (!reference.matches()) {
            return value;
        }
        String name = reference.group(2);
        if (reference.group(1).equals("env")) {
            String found = System.getenv(name);
            if (found == null) {
                throw new UnreachableException(
                        "Option '%s' refers to the environment variable %s, which is not set in this process. Set it on every TaskManager."
                                .formatted(option, name));
            }
            return found.strip();
        }
        try {
            return Files.readString(Path.of(name)).replace("\uFEFF", "").strip();
        } catch (IOException e) {
            throw new UnreachableException(
                    "Option '%s' refers to the file %s, which this process can't read (%s). Put it on every TaskManager."
                            .formatted(option, name, e.getClass().getSimpleName()));
        }
    }
}
