package dev.featuresink.e2e.benchmark.zarr;

import dev.featuresink.common.testing.Python;
import dev.featuresink.e2e.benchmark.Trial;
import dev.featuresink.e2e.benchmark.Workload;
import java.io.IOException;
import java.nio.file.Path;

/**
 * A Python library appends ready batches of whole chunks, or shards, to the sink's arrays. Its
 * start is not timed.
 *
 * @param library {@code zarr-python} or {@code TensorStore}
 */
record PythonAppendTrial(String library, boolean sharded) implements Trial {
    private static final String SCRIPT =
            """
            import shutil, sys, warnings, numpy as np, zarr
            warnings.simplefilter("ignore")
            library, sample, path = sys.argv[1:4]
            rows, level, shard_rows = map(int, sys.argv[4:])
            group, batches = zarr.create_group(path), []
            for name, array in zarr.open_group(sample, mode="r").arrays():
                # TensorStore has no strings, so it writes a little less than the others.
                if library == "TensorStore" and array.dtype.kind == "T":
                    continue
                target = group.create_array(name, shape=(0, *array.shape[1:]), dtype=array.dtype, chunks=array.chunks,
                                            shards=(shard_rows, *array.chunks[1:]) if shard_rows else None,
                                            fill_value=array.fill_value, compressors=zarr.codecs.ZstdCodec(level=level))
                batches.append((target, np.concatenate([array[:]] * 32)))
            shutil.rmtree(sample)

            def append_with_zarr(start):
                for target, batch in batches:
                    target.append(batch[:rows - start])

            def append_with_tensorstore(start):
                writes = []
                for target, batch in batches:
                    part = batch[:rows - start]
                    grown = target.resize(exclusive_max=[start + len(part), *part.shape[1:]], expand_only=True).result()
                    writes.append(grown[start:start + len(part)].write(part, can_reference_source_data_indefinitely=True))
                for write in writes:
                    write.result()

            append = append_with_zarr
            if library == "TensorStore":
                import tensorstore
                # Without fsync, as the other contenders write.
                append = append_with_tensorstore
                batches = [(tensorstore.open({"driver": "zarr3", "kvstore": {"driver": "file", "path": f"{path}/{target.path}"},
                                              "context": {"file_io_sync": False}}).result(), batch)
                           for target, batch in batches]
            print("ready", flush=True)
            input()
            for start in range(0, rows, len(batches[0][1])):
                append(start)
                zarr.consolidate_metadata(path)
            print("done", flush=True)
            """;

    @Override
    public Prepared prepare(long rows, Path directory) throws Exception {
        Path store = directory.resolve("store");
        Process python =
                Python.commandWithZarr(
                                SCRIPT,
                                library,
                                SinkTrial.sample(directory).toString(),
                                store.toString(),
                                Long.toString(rows),
                                Integer.toString(SinkTrial.ZSTD_LEVEL),
                                Integer.toString(sharded ? SinkTrial.SHARD_ROWS : 0))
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

    private void expect(Process python, String line) throws IOException {
        if (!line.equals(python.inputReader().readLine())) {
            throw new IOException(library + " failed. Its error is above.");
        }
    }
}
