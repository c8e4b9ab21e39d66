package dev.featuresink.lance.maintenance;

import java.io.Serializable;
import java.time.Duration;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Which versions stay: those that were the latest within an age, and the newest so many.
 *
 * @param age zero if only the count matters
 */
@Internal
public record Retention(Duration age, int count) implements Serializable {
    public Retention {
        if (count < 1) {
            throw new IllegalArgumentException(
                    "At least the latest version stays, so the number to retain must be 1 or"
                            + " more.");
        }
    }

    /** Nothing if neither is given. */
    public static Optional<Retention> of(@Nullable Duration age, @Nullable Integer count) {
        return age == null && count == null
                ? Optional.empty()
                : Optional.of(
                        new Retention(
                                age == null ? Duration.ZERO : age, count == null ? 1 : count));
    }
}
