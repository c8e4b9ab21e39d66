package dev.featuresink.common.protocol;

import java.io.Closeable;
import java.io.IOException;
import java.util.Collection;
import org.apache.flink.annotation.Internal;

/** A table as the commit protocol needs it. Its {@code toString} is the table's path. */
@Internal
public interface CommitTarget extends Closeable {
    /**
     * Reads the table as it is now. The head that it finds is on record when it returns, so that
     * other people's clean-ups can't make the table forget it.
     */
    TableView read(String sinkId) throws IOException;

    /** The names of the sinks' files, finished or not, that start with a prefix. */
    Collection<String> listFiles(String prefix) throws IOException;

    /** Deletes the files that a committable, which has landed, needed only to be committed. */
    default void release(Committable landed) throws IOException {}

    /** Deletes those of these files that exist. */
    void deleteFiles(Collection<String> names) throws IOException;
}
