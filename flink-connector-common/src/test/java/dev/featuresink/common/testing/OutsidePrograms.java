package dev.featuresink.common.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds what {@code .ci/install-tools} installed. Without it a test skips, or fails in CI. */
public final class OutsidePrograms {
    private OutsidePrograms() {}

    /** A program from conda-forge, such as {@code python} or {@code minio}. */
    public static Path program(String name) {
        return require(tools().resolve("conda/bin").resolve(name));
    }

    /** The {@code node_modules} directory that holds an npm package. */
    public static Path nodeModulesWith(String packageName) {
        Path modules = tools().resolve("node/node_modules");
        require(modules.resolve(packageName));
        return modules;
    }

    /** The Python that has zarr-python and xarray. */
    public static Path zarrPython() {
        return require(tools().resolve("zarr/bin/python"));
    }

    /** A file by its path in the tools' directory. */
    public static Path installed(String path) {
        return require(tools().resolve(path));
    }

    private static Path tools() {
        String chosen = System.getenv("FEATURESINK_TOOLS");
        Path root = Path.of(System.getProperty("project.root", "..")).toAbsolutePath();
        return root.resolve(chosen == null || chosen.isEmpty() ? ".tools" : chosen);
    }

    private static Path require(Path path) {
        if (Files.exists(path)) {
            return path;
        }
        String reason = path + " is missing. Run .ci/install-tools to install it.";
        if (Boolean.parseBoolean(System.getenv("CI"))) {
            throw new AssertionError(reason);
        }
        throw KeepSkips.skip(reason);
    }

    /** Runs a process to its end and returns what it printed. Any exit code but 0 fails. */
    public static String outputOf(ProcessBuilder command) throws IOException, InterruptedException {
        Path output = Files.createTempFile("program", ".out");
        Path errors = Files.createTempFile("program", ".err");
        try {
            Process process =
                    command.redirectOutput(output.toFile()).redirectError(errors.toFile()).start();
            try {
                if (process.waitFor() != 0) {
                    throw new AssertionError(
                            "%s exited with %d:%n%s%s"
                                    .formatted(
                                            command.command().get(0),
                                            process.exitValue(),
                                            Files.readString(output),
                                            Files.readString(errors)));
                }
                return Files.readString(output).strip();
            } finally {
                process.destroyForcibly();
            }
        } finally {
            Files.delete(output);
            Files.delete(errors);
        }
    }
}
