package dev.featuresink.e2e.benchmark.zarr;

import com.github.luben.zstd.Zstd;
import dev.featuresink.e2e.benchmark.Trial;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** Compresses and writes ready chunks on all cores, without Flink, rows or commits. */
record CompressTrial() implements Trial {
    @Override
    public Prepared prepare(long rows, Path directory) throws Exception {
        Path sample = SinkTrial.sample(directory);
        List<byte[]> chunks = new ArrayList<>();
        try (Stream<Path> files = Files.walk(sample)) {
            for (Path file :
                    files.filter(Files::isRegularFile)
                            .filter(file -> file.endsWith("0"))
                            .toList()) {
                chunks.add(Files.readAllBytes(file));
            }
        }
        FileUtils.deleteDirectory(sample.toFile());
        return () -> {
            long written =
                    LongStream.range(0, (rows + SinkTrial.CHUNK_ROWS - 1) / SinkTrial.CHUNK_ROWS)
                            .parallel()
                            .map(
                                    block ->
                                            write(chunks, directory, block)
                                                    ? Math.min(
                                                            SinkTrial.CHUNK_ROWS,
                                                            rows - block * SinkTrial.CHUNK_ROWS)
                                                    : 0)
                            .sum();
            return () -> written;
        };
    }

    private static boolean write(List<byte[]> chunks, Path directory, long block) {
        for (int i = 0; i < chunks.size(); i++) {
            try (OutputStream file =
                    new FileOutputStream(directory.resolve(block + "." + i).toFile())) {
                file.write(Zstd.compress(chunks.get(i), SinkTrial.ZSTD_LEVEL));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return !chunks.isEmpty();
    }
}
