package dev.featuresink.lance;

import static java.util.Objects.requireNonNull;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.OptionValues;
import dev.featuresink.lance.schema.StoredTypes;
import dev.featuresink.lance.source.Scan;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Builds a {@link LanceSource}. A setter checks its argument, and {@link #build()} the table. */
@PublicEvolving
public final class LanceSourceBuilder {
    private final OptionValues options = new OptionValues(LanceSourceOptions.FOR_BUILDER);
    private @Nullable RowType schema;

    LanceSourceBuilder() {}

    /** Sets the table's directory: a local path, or a file, s3, az or gs URL. Required. */
    public LanceSourceBuilder setPath(String path) {
        return setOption(CommonOptions.PATH.key(), path);
    }

    /** Sets the columns to read, in any order. By default they are all of the table's. */
    public LanceSourceBuilder setSchema(RowType schema) {
        this.schema = requireNonNull(schema, "The schema is null.");
        return this;
    }

    /** Reads this version instead of the latest. */
    public LanceSourceBuilder setVersion(long version) {
        return setOption(LanceSourceOptions.VERSION.key(), Long.toString(version));
    }

    /** Reads the version that has this tag. */
    public LanceSourceBuilder setTag(String tag) {
        return setOption(LanceSourceOptions.TAG.key(), tag);
    }

    /** Reads the version that was the latest at this time. */
    public LanceSourceBuilder setTimestamp(Instant time) {
        return setOption(LanceSourceOptions.TIMESTAMP.key(), time.toString());
    }

    /** Goes on with the rows of later commits, and looks for them this often. */
    public LanceSourceBuilder setDiscoveryInterval(Duration interval) {
        return setOption(CommonOptions.DISCOVERY_INTERVAL.key(), interval.toMillis() + " ms");
    }

    /** Sets an object store's option, named without {@code storage.}, as the sink does. */
    public LanceSourceBuilder setStorageOption(String name, String value) {
        return setOption(CommonOptions.STORAGE.keyFor(name), value);
    }

    /** Sets an option by the key that it has in SQL. */
    public LanceSourceBuilder setOption(String key, String value) {
        CommonOptions.checkIsForBuilders(key);
        options.set(key, value);
        return this;
    }

    /** Checks the settings, against the table too if it can be reached, and makes the source. */
    public LanceSource build() {
        Scan scan = LanceSourceOptions.scan(options, schema == null ? RowType.of() : schema);
        Optional<Schema> stored = LanceSourceOptions.storedSchema(scan);
        if (schema != null) {
            return new LanceSource(scan);
        }
        if (stored.isEmpty()) {
            throw new IllegalArgumentException(
                    "Table %s can't be reached from here, so its columns are unknown. Give them with setSchema."
                            .formatted(scan.location()));
        }
        return new LanceSource(scan.project(StoredTypes.infer(stored.get(), scan.location())));
    }
}
