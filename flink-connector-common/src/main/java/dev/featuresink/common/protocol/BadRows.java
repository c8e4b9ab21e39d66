package dev.featuresink.common.protocol;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The skipped rows of one checkpoint.
 *
 * @param path their directory, or null for the default. A job that resumes with other options still
 *     finds them there.
 * @param formerRun the run whose state this attempt was restored from, if that is another run
 */
@Internal
public record BadRows(@Nullable String path, List<BadRowFile> files, @Nullable String formerRun) {

    public long count() {
        return files.stream().mapToLong(BadRowFile::rows).sum();
    }
}
