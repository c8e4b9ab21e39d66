package dev.featuresink.examples.server;

import static java.util.Objects.requireNonNull;

import dev.featuresink.lance.log.LanceLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Opens the tables under a root, and nothing else. */
record Tables(String root, Map<String, String> storage) {
    private static final Pattern PART = Pattern.compile("[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_ .-]*");
    private static final Pattern CREDENTIAL =
            Pattern.compile("(?i).*(key|secret|token|password).*");

    Tables {
        storage.forEach(
                (name, value) -> {
                    if (CREDENTIAL.matcher(name).matches()
                            && !value.matches("\\$\\{(env|file):.+}")) {
                        throw new IllegalArgumentException(
                                "Give --storage %s as '${env:NAME}' or '${file:PATH}': everyone can read a command line."
                                        .formatted(name));
                    }
                });
        if (!root.contains("://") && !Files.isDirectory(Path.of(root))) {
            throw new IllegalArgumentException("--root " + root + " is no directory.");
        }
        if (root.startsWith("file:")) {
            throw new IllegalArgumentException("Give a local --root as a plain path.");
        }
    }

    /** {@code name} is the table's directory, relative to the root. */
    LanceLog open(String name) throws IOException {
        if (!Stream.of(name.split("/", -1)).allMatch(PART.asMatchPredicate())) {
            throw new IllegalArgumentException(
                    "A table's name is letters, digits, spaces and '_.-', with '/' between"
                            + " directories.");
        }
        if (!root.contains("://")) {
            Path existing = Path.of(root, name);
            while (!Files.exists(existing)) {
                existing = requireNonNull(existing.getParent());
            }
            if (!existing.toRealPath().startsWith(Path.of(root).toRealPath())) {
                throw new IllegalArgumentException(
                        "That name is a link to somewhere outside the root.");
            }
        }
        return LanceLog.open(root.replaceFirst("/+$", "") + "/" + name, storage);
    }
}
