package dev.featuresink.lance;

import dev.featuresink.common.options.SinkBuilder;
import dev.featuresink.common.rows.RowConverter;
import dev.featuresink.lance.dataset.TableLoader;
import dev.featuresink.lance.format.FileLayout;
import dev.featuresink.lance.maintenance.MaintenancePlan;
import dev.featuresink.lance.schema.LayoutRequest;
import dev.featuresink.lance.sink.KeyRouter;
import dev.featuresink.lance.sink.LanceFormat;
import dev.featuresink.lance.sink.PrimaryKey;
import dev.featuresink.lance.sink.WriteLimits;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.MemorySize;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a {@link LanceSink}. Get one from {@link LanceSink#builder}.
 *
 * @param <T> the type of the stream's elements
 */
@PublicEvolving
public final class LanceSinkBuilder<T> extends SinkBuilder<T, LanceSinkBuilder<T>> {
    private static final Logger LOG = LoggerFactory.getLogger(LanceSinkBuilder.class);

    private List<String> primaryKey = List.of();
    private @Nullable List<String> writtenColumns;

    LanceSinkBuilder(Class<T> elementClass) {
        super(elementClass, LanceOptions.ALL);
    }

    /**
     * Makes the sink keep one row for each value of these columns. An insert or an update replaces
     * the key's row, and a {@code DELETE} or an {@code UPDATE_BEFORE} removes it.
     */
    public LanceSinkBuilder<T> setPrimaryKey(String... columns) {
        primaryKey = PrimaryKey.namesOf(columns);
        return this;
    }

    /** The column list of an {@code INSERT}. Flink fills the other columns with nulls. */
    @Internal
    public LanceSinkBuilder<T> setWrittenColumns(List<String> names) {
        writtenColumns = List.copyOf(names);
        return this;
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
        TableLoader loader = TableLoader.of(location());
        LayoutRequest request = LanceOptions.layoutRequest(options(), schema());
        request.validate();
        RowConverter<T> converter = converter();
        PrimaryKey key = primaryKey.isEmpty() ? null : new PrimaryKey(schema(), primaryKey);
        WriteLimits limits = LanceOptions.limits(options());
        MaintenancePlan maintenance = MaintenanceOptions.plan(options(), loader).orElse(null);
        LanceFormat untagged = new LanceFormat(loader, request, limits, key);
        LanceFormat format = TagOptions.policy(options()).map(untagged::withTags).orElse(untagged);
        FileLayout layout = format.checkTable();
        if (writtenColumns != null && !writtenColumns.containsAll(schema().getFieldNames())) {
            LOG.warn(
                    "An insert into {} sets only {}, and will null the other columns of stored"
                            + " rows.",
                    loader,
                    writtenColumns);
        }
        if (maintenance != null) {
            maintenance.check(layout);
        }
        return new LanceSink<>(
                format,
                converter,
                commitPolicy(),
                key == null ? null : new KeyRouter<>(key, converter),
                maintenance);
    }

    @Internal
    @Override
    protected LanceSinkBuilder<T> self() {
        return this;
    }
}
