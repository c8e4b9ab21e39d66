package dev.featuresink.common.protocol;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Files that share one schema and encoding.
 *
 * @param layout the format's description of the files, from which it can also create the table
 */
@Internal
public record FileGroup(String layout, List<PendingFile> files) {}
