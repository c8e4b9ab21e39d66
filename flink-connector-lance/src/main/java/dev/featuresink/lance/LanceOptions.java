package dev.featuresink.lance;

import dev.featuresink.common.options.CommonOptions;
import dev.featuresink.common.options.Option;
import dev.featuresink.common.options.ValueType;
import dev.featuresink.lance.log.FileFormat;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;

/** The Lance connector's options. */
@Internal
public final class LanceOptions {
    static final Option<Long> MAX_ROWS_PER_FILE =
            Option.of(
                            "write.max-rows-per-file",
                            ValueType.longFrom(1),
                            "A writer starts a new file after this many rows, and at every"
                                    + " checkpoint.")
                    .withDefault("1048576");
    static final Option<MemorySize> MAX_BYTES_PER_FILE =
            Option.of(
                            "write.max-bytes-per-file",
                            ValueType.sizeFrom(new MemorySize(1)),
                            "A writer starts a new file after about this much data.")
                    .withDefault("1 gb");
    static final Option<FileFormat> DATA_STORAGE_VERSION =
            Option.of(
                    "write.data-storage-version",
                    ValueType.oneOf(List.of(FileFormat.values())),
                    "Lance's file format. By default that of the existing table, or else 2.1, or"
                            + " 2.2 if there is a MAP.");
    static final Option<Boolean> FLOAT16 =
            Option.of(
                            "fields.<col>.float16",
                            ValueType.FLAG,
                            "Stores a FLOAT column, or the floats of an ARRAY, in half precision.")
                    .withFallback("<col>.arrow.float16");
    static final Option<Boolean> BLOB =
            Option.of(
                            "fields.<col>.blob",
                            ValueType.FLAG,
                            "Stores a BYTES column as blobs, for large values that are read one at"
                                    + " a time.")
                    .withFallback(
                            "<col>.lance.encoding",
                            ValueType.oneOf(List.of("blob")).map(blob -> true));
    static final Option<String> COMPRESSION =
            Option.of(
                    "fields.<col>.compression",
                    ValueType.TEXT,
                    "Lance's general compression for the column: zstd, lz4 or none. By default lz4"
                            + " for a BIGINT or a timestamp, except in format 2.0.");

    /** Every option, in the manual's order. */
    public static final List<Option<?>> ALL =
            List.of(
                    CommonOptions.PATH,
                    CommonOptions.STORAGE,
                    CommonOptions.WRITE_MODE,
                    MAX_ROWS_PER_FILE,
                    MAX_BYTES_PER_FILE,
                    CommonOptions.BUFFER_SIZE,
                    DATA_STORAGE_VERSION,
                    CommonOptions.DIMENSION,
                    FLOAT16,
                    BLOB,
                    COMPRESSION,
                    CommonOptions.PARALLELISM,
                    CommonOptions.ON_REWIND,
                    CommonOptions.COMMIT_RETRIES);

    private LanceOptions() {}
}
