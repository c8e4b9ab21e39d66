package dev.featuresink.lance.log;

import java.util.List;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * The files of one fragment, as whole paths or URLs. Each data file has some of the columns of all
 * its rows.
 *
 * @param deletionFile the positions of the deleted rows, if there are any
 * @param rows without the deleted ones
 */
@PublicEvolving
public record FragmentFiles(
        int fragment,
        List<String> dataFiles,
        @Nullable String deletionFile,
        long rows,
        long deletedRows) {}
