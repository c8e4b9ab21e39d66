package dev.featuresink.lance;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.SinkBuilder;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.common.storage.TableLocation;
import dev.featuresink.lance.arrow.ColumnOptions;
import dev.featuresink.lance.arrow.LayoutRequest;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.WriteLimits;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.MemorySize;

/**
 * Builds a {@link LanceSink}. Get one from {@link LanceSink#builder}.
 *
 * @param <T> the type of the stream's elements
 */
@PublicEvolving
public final class LanceSinkBuilder<T> extends SinkBuilder<T, LanceSinkBuilder<T>> {
    LanceSinkBuilder(Class<T> elementClass) {
        super(elementClass, LanceOptions.ALL);
    }

    /** Stores a float column, or the floats of an array, in half precision. */
    public LanceSinkBuilder<T> setFloat16(String column) {
        return set(LanceOptions.FLOAT16, column, true);
    }

    /** Stores a column of bytes as blobs, for large values that are read one at a time. */
    public LanceSinkBuilder<T> setBlob(String column) {
        return set(LanceOptions.BLOB, column, true);
    }

    /** Sets Lance's general compression for a column: {@code zstd}, {@code lz4} or {@code none}. */
    public LanceSinkBuilder<T> setCompression(String column, String compression) {
        return set(LanceOptions.COMPRESSION, column, compression);
    }

    /** Makes a writer start a new file after this many rows. */
    public LanceSinkBuilder<T> setMaxRowsPerFile(long rows) {
        return set(LanceOptions.MAX_ROWS_PER_FILE, rows);
    }

    /** Makes a writer start a new file after about this much data. */
    public LanceSinkBuilder<T> setMaxBytesPerFile(MemorySize size) {
        return set(LanceOptions.MAX_BYTES_PER_FILE, size);
    }

    /**
     * Sets the version of Lance's file format, such as {@code 2.1}. An existing table supplies it.
     */
    public LanceSinkBuilder<T> setDataStorageVersion(String version) {
        return setOption(LanceOptions.DATA_STORAGE_VERSION.key(), version);
    }

    @Override
    public LanceSink<T> build() {
        TableLocation location = location();
        LayoutRequest request =
                new LayoutRequest(
                        schema(),
                        columnOptions(),
                        options().find(LanceOptions.DATA_STORAGE_VERSION).orElse(null));
        request.validate();
        RowConverter<T> converter = converter();
        WriteLimits limits =
                new WriteLimits(
                        options().get(LanceOptions.MAX_ROWS_PER_FILE),
                        options().get(LanceOptions.MAX_BYTES_PER_FILE).getBytes(),
                        options().get(CommonOptions.BUFFER_SIZE).getBytes());
        LanceFormat format = new LanceFormat(location, request, limits);
        format.checkTable();
        return new LanceSink<>(format, converter, commitPolicy());
    }

    private Map<String, ColumnOptions> columnOptions() {
        Map<String, Integer> dimensions = options().getAll(CommonOptions.DIMENSION);
        Map<String, Boolean> halves = options().getAll(LanceOptions.FLOAT16);
        Map<String, Boolean> blobs = options().getAll(LanceOptions.BLOB);
        Map<String, String> compressions = options().getAll(LanceOptions.COMPRESSION);
        return Stream.of(dimensions, halves, blobs, compressions)
                .flatMap(byColumn -> byColumn.keySet().stream())
                .distinct()
                .collect(
                        Collectors.toMap(
                                column -> column,
                                column ->
                                        new ColumnOptions(
                                                dimensions.get(column),
                                                halves.getOrDefault(column, false),
                                                blobs.getOrDefault(column, false),
                                                compressions.get(column))));
    }

    @Internal
    @Override
    protected LanceSinkBuilder<T> self() {
        return this;
    }
}
