package dev.featuresink.lance.format;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * A finished data file that no version has yet, bound to the table's fields.
 *
 * @param fieldIds the fields that the file holds
 * @param columnIndexes for each of those, its column in the file
 * @param majorVersion with {@code minorVersion}, the file's format
 */
@Internal
public record NewFragment(
        String file,
        long rows,
        long bytes,
        List<Integer> fieldIds,
        List<Integer> columnIndexes,
        int majorVersion,
        int minorVersion) {}
