package dev.featuresink.common.storage;

import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** A file is longer than its reader is prepared to hold. */
@Internal
public final class FileTooLargeException extends IOException {
    private static final long serialVersionUID = 1L;

    FileTooLargeException(String key, int maxBytes) {
        super("%s is larger than the limit of %d bytes".formatted(key, maxBytes));
    }
}
