package dev.featuresink.lance.log;

import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/** A table, version, tag or column does not exist. The message lists those that do. */
@PublicEvolving
public final class NotFoundException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    @Internal
    public NotFoundException(String message) {
        super(message);
    }
}
