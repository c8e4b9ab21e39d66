package dev.featuresink.lance.commit;

import dev.featuresink.common.protocol.CommitConflictException;
import dev.featuresink.lance.format.Manifest;
import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** What became of a {@link Change}. Only {@link Refused} allows deleting the files that it adds. */
@Internal
public sealed interface Outcome {

    /**
     * The manifest is in the table.
     *
     * @param seenAsLatest whether it was the latest version right afterwards. If not, a rival has
     *     most likely built on it already, but only the history can rule out that someone's
     *     clean-up had freed its number
     */
    record Landed(Manifest version, boolean seenAsLatest) implements Outcome {}

    /** No version of the table has the change, and none ever will. */
    record Refused(IOException reason) implements Outcome {}

    /** The manifest may be in the table, or may yet arrive. */
    record Unknown(IOException cause) implements Outcome {}

    /** Whether the change was refused because another commit came first. */
    default boolean lostARace() {
        return this instanceof Refused refused
                && refused.reason() instanceof CommitConflictException;
    }

    /** The landed version, or else the reason why there may be none. */
    default Landed orThrow() throws IOException {
        if (this instanceof Refused refused) {
            throw refused.reason();
        }
        if (this instanceof Unknown unknown) {
            throw unknown.cause();
        }
        return (Landed) this;
    }
}
