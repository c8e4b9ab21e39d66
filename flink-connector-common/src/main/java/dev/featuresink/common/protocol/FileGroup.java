package dev.featuresink.common.protocol;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Files that were written alike.
 *
 * @param layout the format's own description of them, which also serves to create the table
 */
@Internal
public record FileGroup(String layout, List<PendingFile> files) {}
