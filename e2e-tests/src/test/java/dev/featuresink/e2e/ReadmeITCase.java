package dev.featuresink.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.featuresink.common.testing.Manual;
import dev.featuresink.lance.LanceSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.junit5.MiniClusterExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs the README's samples. */
@ExtendWith(MiniClusterExtension.class)
class ReadmeITCase {
    private static final String SAMPLE_PATH = "/tmp/users.lance";

    @TempDir private Path directory;

    /** The README's record. */
    public record User(long id, String name, float[] embedding) {}

    private static String sample(String language) throws IOException {
        return Manual.snippets("../README.md", language).get(0);
    }

    private static void runJavaSample(String path) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.enableCheckpointing(10_000);
        env.fromData(new User(1, "Ada", new float[] {0.5f, 1, 2}))
                .sinkTo(
                        LanceSink.builder(User.class)
                                .setPath(path)
                                .setVectorDimension("embedding", 3)
                                .build());
        env.execute();
    }

    @Test
    void theJavaSampleIsTheOneThatRunsHere() throws IOException {
        String source =
                Files.readString(
                        Project.file(
                                "e2e-tests/src/test/java/dev/featuresink/e2e/ReadmeITCase.java"));
        for (String part : sample("java").replace('"' + SAMPLE_PATH + '"', "path").split("\n\n")) {
            assertThat(source).containsIgnoringWhitespaces(part);
        }
    }

    @Test
    void bothSamplesWriteToOneTable() throws Exception {
        Path table = directory.resolve("users.lance");
        runJavaSample(table.toString());
        Jobs.sql(sample("sql").replace(SAMPLE_PATH, table.toString()).strip().split(";"));

        String expected =
                """
                [{id: 1, name: 'Ada', embedding: [0.5, 1, 2]},
                 {id: 2, name: 'Grace', embedding: [0.25, 3, 4]}]
                """;
        assertThat(OutsideReader.PYLANCE.read(table)).isEqualTo(Json.rows(expected));
    }
}
