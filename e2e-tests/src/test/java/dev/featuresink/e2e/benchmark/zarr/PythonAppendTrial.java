package dev.featuresink.e2e.benchmark.zarr;

import dev.featuresink.common.testing.Python;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Path;

/**
 * zarr-python appends ready batches of whole chunks to the sink's arrays. Its start is not timed.
 */
record PythonAppendTrial() implements Trial {
    private static final String SCRIPT =
            """
            import shutil, sys, warnings, numpy as np, zarr
            warnings.simplefilter("ignore")
            sample, path, rows, level = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
            group, batches = zarr.create_group(path), []
            for name, array in zarr.open_group(sample, mode="r").arrays():
                target = group.create_array(name, shape=(0, *array.shape[1:]), dtype=array.dtype, chunks=array.chunks,
                                            fill_value=array.fill_value, compressors=zarr.codecs.ZstdCodec(level=level))
                batches.append((target, np.concatenate([array[:]] * 32)))
            shutil.rmtree(sample)
            print("ready", flush=True)
            input()
            for start in range(0, rows, len(batches[0][1])):
                for target, batch in batches:
                    target.append(batch[:rows - start])
                zarr.consolidate_metadata(path)
            print("done", flush=True)
            """;

    @Override
    public Prepared prepare(long rows, Path directory) throws Exception {
        Path store = directory.resolve("store");
        Process python =
                Python.commandWithZarr(
                                SCRIPT,
                                SinkTrial.sample(directory).toString(),
                                store.toString(),
                                Long.toString(rows),
                                Integer.toString(SinkTrial.ZSTD_LEVEL))
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
        expect(python, "ready");
        return () -> {
            python.outputWriter().append('\n').flush();
            expect(python, "done");
            return () -> {
                python.waitFor();
                return SinkTrial.length(store, Workload.VECTOR_COLUMN);
            };
        };
    }

    private static void expect(Process python, String line) throws IOException {
        if (!line.equals(python.inputReader().readLine())) {
            throw new IOException("zarr-python failed. Its error is above.");
        }
    }
}
