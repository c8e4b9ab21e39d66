package dev.featuresink.common.storage;

import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** This process can't get to the storage, although another one with its own network might. */
@Internal
public final class UnreachableException extends IOException {
    private static final long serialVersionUID = 1L;

    public UnreachableException(String message) {
        super(message);
    }
}
