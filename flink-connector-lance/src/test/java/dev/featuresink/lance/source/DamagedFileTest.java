package dev.featuresink.lance.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.common.testing.Python;
import dev.featuresink.lance.dataset.OpenVersion;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.VersionChoice;
import dev.featuresink.lance.testing.LanceTables;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.RunnableWithException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A damaged data file fails the query and not the JVM. Lance runs in a child process here. */
class DamagedFileTest {
    @TempDir static Path directory;

    @BeforeAll
    static void pylanceWritesTheTables() throws Exception {
        assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "The probe needs two CPUs.");
        Python.run(
                """
                import os, sys, lance, pyarrow as pa
                os.chdir(sys.argv[1])
                rows = pa.table({"id": range(900), "s": [f"name {i * i}" for i in range(900)]})
                for name, format, stable in [("old", "2.0", False), ("new", "2.1", True), ("raw", "2.1", False)]:
                    table = lance.write_dataset(rows, name, max_rows_per_file=300, data_storage_version=format, enable_stable_row_ids=stable)
                    table.delete("id = 300")
                """,
                directory.toString());
    }

    @Test
    void damageIsAnErrorThatNamesTheFile() throws Exception {
        assertThat(child("connector", "old", "new")).isZero();

        String output = Files.readString(directory.resolve("connector.log"));
        for (String way : List.of("scan", "count", "compaction")) {
            assertThat(output).contains(way + " survived a panic");
        }
    }

    /** Fails once an upgrade of Lance makes {@code FileProbe} needless. */
    @Test
    void lanceAloneAbortsTheJvm() throws Exception {
        assertThat(child("alone", "raw")).isEqualTo(128 + 6);
    }

    private static int child(String... arguments) throws Exception {
        ProcessBuilder command =
                new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--add-opens=java.base/java.nio=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-Djava.io.tmpdir=" + directory,
                        "-cp",
                        System.getProperty("java.class.path"),
                        Child.class.getName());
        command.command().addAll(List.of(arguments));
        command.environment().put("RUST_BACKTRACE", "0");
        Path log = directory.resolve(arguments[0] + ".log");
        Process process =
                command.directory(directory.toFile())
                        .redirectErrorStream(true)
                        .redirectOutput(log.toFile())
                        .start();
        try {
            if (!process.waitFor(1, TimeUnit.MINUTES) || process.exitValue() == 1) {
                throw new AssertionError(Files.readString(log));
            }
            return process.exitValue();
        } finally {
            process.destroyForcibly();
        }
    }

    /** Damages the middle file in one way after another. */
    static final class Child {
        private static final RowType COLUMNS =
                new RowType(
                        List.of(
                                new RowType.RowField("id", new BigIntType()),
                                new RowType.RowField("s", VarCharType.STRING_TYPE)));

        private Child() {}

        public static void main(String[] arguments) throws Exception {
            for (String name : List.of(arguments).subList(1, arguments.length)) {
                Path table = Path.of(name).toAbsolutePath();
                TableLocation location = TableLocation.of(table.toString(), Map.of());
                String key;
                try (OpenVersion open = TableLoader.of(location).open(VersionChoice.LATEST)) {
                    key = open.manifest().fragments().get(1).data().get(0).key();
                }
                byte[] sound = Files.readAllBytes(table.resolve(key));
                for (byte[] damaged : damage(sound)) {
                    Files.write(table.resolve(key), damaged);
                    if (arguments[0].equals("alone")) {
                        attempt("lance", "", () -> LanceTables.rows(table.toString()));
                    } else {
                        readInEveryWay(location, key);
                    }
                }
            }
        }

        /** Not at random: a damaged length can make Lance take all the machine's memory. */
        private static List<byte[]> damage(byte[] sound) {
            List<byte[]> damaged = new ArrayList<>();
            damaged.add(Arrays.copyOf(sound, sound.length / 2));
            String text = new String(sound, StandardCharsets.ISO_8859_1);
            for (int at = text.indexOf("/lance.enc");
                    at > 0;
                    at = text.indexOf("/lance.enc", at + 1)) {
                byte[] copy = sound.clone();
                copy[at + 1] ^= (byte) 0x80;
                damaged.add(copy);
            }
            return damaged;
        }

        private static void readInEveryWay(TableLocation location, String key) throws IOException {
            Scan scan =
                    new Scan(
                            TableLoader.of(location),
                            COLUMNS,
                            VersionChoice.LATEST,
                            null,
                            Long.MAX_VALUE,
                            false,
                            null);
            attempt("scan", key, () -> new SourceRun(scan, Integer.MAX_VALUE).readAll());
            try (OpenVersion open = TableLoader.of(location).open(VersionChoice.LATEST)) {
                attempt("count", key, () -> open.queries().count("(`id` > 1)"));
                attempt(
                        "compaction",
                        key,
                        () -> open.queries().checkFilesOf(open.manifest().fragments()));
            }
        }

        private static void attempt(String way, String key, RunnableWithException read) {
            try {
                read.run();
            } catch (Exception e) {
                String failure = ExceptionUtils.stringifyException(e);
                assertThat(failure).contains(key);
                System.out.println(
                        way + (failure.contains("panic") ? " survived a panic" : " failed"));
            }
        }
    }
}
