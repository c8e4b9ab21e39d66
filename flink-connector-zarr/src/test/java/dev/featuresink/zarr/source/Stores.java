package dev.featuresink.zarr.source;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.options.OptionValues;
import dev.featuresink.common.testing.Python;
import dev.featuresink.zarr.ZarrSourceOptions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.jspecify.annotations.Nullable;

/** The stores that {@code source-stores.py} writes, once for all tests in this JVM. */
public final class Stores {
    /** Public test stores, which are not part of the project. */
    static final Path PUBLIC =
            Path.of(
                    System.getProperty(
                            "zarr.public-stores",
                            System.getProperty("project.root") + "/../shared/data/zarr"));

    private static @Nullable Path root;

    private Stores() {}

    /** Such as {@code stores/weather.zarr}; tests must not change it. */
    public static synchronized Path path(String name) throws IOException, InterruptedException {
        if (root == null) {
            // Each test JVM has its own.
            Path directory =
                    Files.createTempDirectory(Path.of("target").toAbsolutePath(), "source-stores");
            Python.runWithZarr(
                    resource("source-stores.py"), directory.toString(), PUBLIC.toString());
            root = directory;
        }
        return root.resolve(name);
    }

    /** Copies a store into a directory, over what is there, with the root's metadata last. */
    public static Path copy(String name, Path target) throws IOException, InterruptedException {
        return copy(path(name), target);
    }

    static Path copy(Path store, Path target) throws IOException {
        try (Stream<Path> files = Files.walk(store)) {
            for (Path file :
                    files.filter(Files::isRegularFile)
                            .sorted(Comparator.comparingInt(each -> -each.getNameCount()))
                            .toList()) {
                Path copy = target.resolve(store.relativize(file));
                Path draft =
                        Files.copy(
                                file, Files.createDirectories(copy.getParent()).resolve("draft"));
                Files.move(draft, copy, StandardCopyOption.ATOMIC_MOVE);
            }
        }
        return target;
    }

    static String resource(String name) throws IOException {
        try (InputStream content = requireNonNull(Stores.class.getResourceAsStream("/" + name))) {
            return new String(content.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    /** A scan of declared columns, or of all if there are none; options are keys and values. */
    static Scan scan(Object path, String columns, String... options) {
        OptionValues values = new OptionValues(ZarrSourceOptions.ALL);
        values.set("path", path.toString());
        for (int i = 0; i < options.length; i += 2) {
            values.set(options[i], options[i + 1]);
        }
        return ZarrSourceOptions.scan(
                values,
                columns.isEmpty()
                        ? null
                        : (RowType)
                                LogicalTypeParser.parse(
                                        "ROW<" + columns + ">", Stores.class.getClassLoader()));
    }
}
