package dev.featuresink.common.protocol;

import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** Someone else changed the table after it was read. */
@Internal
public final class CommitConflictException extends IOException {
    private static final long serialVersionUID = 1L;

    public CommitConflictException(IOException cause) {
        super(cause.getMessage(), cause);
    }
}
