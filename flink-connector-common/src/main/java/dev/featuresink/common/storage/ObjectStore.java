package dev.featuresink.common.storage;

import java.io.Closeable;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * The files under one table's root. Keys are relative, with {@code /} between their parts. Every
 * write is atomic, and a failure to look is an exception, never an absent file.
 */
@Internal
public interface ObjectStore extends Closeable {
    /** The names of the files directly in a directory that start with a prefix, in any order. */
    List<String> list(String directory, String namePrefix) throws IOException;

    /** The content of a file, or nothing if there is no such file. */
    Optional<byte[]> read(String key) throws IOException;

    /** Like {@link #read}, but a longer file is a {@link FileTooLargeException}, unread. */
    Optional<byte[]> readAtMost(String key, int maxBytes) throws IOException;

    /** Exactly these bytes of a file, or nothing if there is no such file. */
    Optional<byte[]> readRange(String key, long offset, int length) throws IOException;

    /** The names of the directories directly in a directory, which is empty text for the root. */
    List<String> listDirectories(String directory) throws IOException;

    /** The size in bytes of each of these files that exists. */
    Map<String, Long> sizes(Collection<String> keys) throws IOException;

    /** Creates or replaces a file. */
    void put(String key, byte[] content) throws IOException;

    /** Creates a file, or returns false if it exists. */
    boolean putIfAbsent(String key, byte[] content) throws IOException;

    /** Deletes those of these files that exist. */
    void delete(Collection<String> keys) throws IOException;
}
