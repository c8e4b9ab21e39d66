package dev.featuresink.common.options;

import dev.featuresink.common.OnRewind;
import dev.featuresink.common.WriteMode;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;

/** The options that mean the same in every format. */
@Internal
public final class CommonOptions {
    public static final Option<String> PATH =
            Option.of(
                    "path",
                    ValueType.TEXT,
                    "The table's directory: a local path, or a file://, s3://, az:// or gs://"
                            + " URL.");
    public static final Option<String> STORAGE =
            Option.of(
                    "storage.*",
                    ValueType.TEXT,
                    "An object store's endpoint, credentials and client settings.");
    public static final Option<WriteMode> WRITE_MODE =
            Option.of(
                            "write.mode",
                            ValueType.oneOf(List.of(WriteMode.values())),
                            "Whether to add to the table (and create it if it is missing), insist"
                                    + " on a new one, or replace its rows once.")
                    .withDefault("append");
    public static final Option<MemorySize> BUFFER_SIZE =
            Option.of(
                            "write.buffer-size",
                            ValueType.sizeFrom(MemorySize.ofMebiBytes(1)),
                            "The most memory that one writer subtask holds for rows, outside the"
                                    + " JVM's heap.")
                    .withDefault("256 mb");
    public static final Option<Integer> DIMENSION =
            Option.of(
                            "fields.<col>.dimension",
                            ValueType.intFrom(1),
                            "Makes an ARRAY column a vector of this fixed size. An existing table"
                                    + " supplies it.")
                    .withFallback("<col>.arrow.fixed-size-list.size");
    public static final Option<Integer> PARALLELISM =
            Option.of(
                    "sink.parallelism",
                    ValueType.intFrom(1),
                    "The number of writers, by default that of the input. SQL only.");
    public static final Option<OnRewind> ON_REWIND =
            Option.of(
                            "sink.on-rewind",
                            ValueType.oneOf(List.of(OnRewind.values())),
                            "Whether a job restored from state older than the table stops, or goes"
                                    + " on and writes the replayed rows again.")
                    .withDefault("fail");
    public static final Option<Integer> COMMIT_RETRIES =
            Option.of(
                            "sink.commit-retries",
                            ValueType.intFrom(0),
                            "How often a commit is retried, with back-off, after a storage error"
                                    + " before the job fails over.")
                    .withDefault("5");

    private CommonOptions() {}
}
