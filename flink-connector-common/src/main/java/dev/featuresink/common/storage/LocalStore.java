package dev.featuresink.common.storage;

import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/** A directory of a local or mounted file system. */
final class LocalStore implements ObjectStore {
    /** The JDK reads and writes through a native buffer that is as large as the call's bytes. */
    private static final int STEP_BYTES = 1 << 18;

    private final Path root;

    LocalStore(Path root) {
        this.root = root;
    }

    @Override
    public List<String> list(String directory, String namePrefix) throws IOException {
        return entries(directory, namePrefix, false);
    }

    @Override
    public List<String> listDirectories(String directory) throws IOException {
        return entries(directory, "", true);
    }

    private List<String> entries(String directory, String namePrefix, boolean directories)
            throws IOException {
        List<String> names = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(root.resolve(directory))) {
            for (Path entry : entries) {
                String name = entry.getFileName().toString();
                if (name.startsWith(namePrefix) && Files.isDirectory(entry) == directories) {
                    names.add(name);
                }
            }
        } catch (NoSuchFileException noDirectory) {
            return List.of();
        } catch (DirectoryIteratorException e) {
            throw new IOException("Can't list " + root.resolve(directory), e);
        }
        return names;
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        return readAtMost(key, Integer.MAX_VALUE);
    }

    @Override
    public Optional<byte[]> readAtMost(String key, int maxBytes) throws IOException {
        try (FileChannel file = FileChannel.open(root.resolve(key))) {
            long size = file.size();
            if (size > maxBytes) {
                throw new FileTooLargeException(key, maxBytes);
            }
            return Optional.of(bytesOf(file, key, 0, (int) size));
        } catch (NoSuchFileException absent) {
            return Optional.empty();
        }
    }

    @Override
    public Optional<byte[]> readRange(String key, long offset, int length) throws IOException {
        try (FileChannel file = FileChannel.open(root.resolve(key))) {
            return Optional.of(bytesOf(file, key, offset, length));
        } catch (NoSuchFileException absent) {
            return Optional.empty();
        }
    }

    private byte[] bytesOf(FileChannel file, String key, long offset, int length)
            throws IOException {
        byte[] bytes = new byte[length];
        for (int done = 0; done < length; ) {
            int step = Math.min(length - done, STEP_BYTES);
            int read = file.read(ByteBuffer.wrap(bytes, done, step), offset + done);
            if (read < 0) {
                throw new IOException(
                        "%s ends before byte %d.".formatted(root.resolve(key), offset + length));
            }
            done += read;
        }
        return bytes;
    }

    @Override
    public Map<String, Long> sizes(Collection<String> keys) throws IOException {
        Map<String, Long> sizes = new HashMap<>();
        for (String key : keys) {
            size(key).ifPresent(size -> sizes.put(key, size));
        }
        return sizes;
    }

    private OptionalLong size(String key) throws IOException {
        try {
            return OptionalLong.of(Files.size(root.resolve(key)));
        } catch (NoSuchFileException absent) {
            return OptionalLong.empty();
        }
    }

    @Override
    public Optional<Instant> modified(String key) throws IOException {
        try {
            return Optional.of(Files.getLastModifiedTime(root.resolve(key)).toInstant());
        } catch (NoSuchFileException absent) {
            return Optional.empty();
        }
    }

    @Override
    public void put(String key, byte[] content) throws IOException {
        Path target = root.resolve(key);
        Path draft = draftFor(target);
        try {
            Files.write(draft, content);
            Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    @Override
    public boolean putIfAbsent(String key, byte[] content) throws IOException {
        Path target = root.resolve(key);
        Path draft = draftFor(target);
        try {
            Files.write(draft, content);
            // A link fails if its name is taken; a rename would replace the file.
            Files.createLink(target, draft);
            return true;
        } catch (FileAlreadyExistsException taken) {
            return false;
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    @Override
    public void stage(String key, byte[] content) throws IOException {
        stage(key, content, 0, content.length);
    }

    @Override
    public void stage(String key, byte[] content, int offset, int length) throws IOException {
        Path target = root.resolve(key);
        makeDirectoryOf(target);
        // Files.write would make a system call for every 8 KB.
        try (OutputStream file = new FileOutputStream(target.toFile())) {
            for (int done = 0; done < length; done += STEP_BYTES) {
                file.write(content, offset + done, Math.min(STEP_BYTES, length - done));
            }
        }
    }

    @Override
    public Set<String> move(Map<String, String> sourcesToTargets) throws IOException {
        Set<String> missing = new HashSet<>();
        for (Map.Entry<String, String> move : sourcesToTargets.entrySet()) {
            Path source = root.resolve(move.getKey());
            Path target = root.resolve(move.getValue());
            makeDirectoryOf(target);
            try {
                Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
            } catch (NoSuchFileException absent) {
                missing.add(move.getKey());
            }
        }
        return missing;
    }

    private static Path makeDirectoryOf(Path target) throws IOException {
        Path directory = requireNonNull(target.getParent());
        if (!Files.isDirectory(directory)) {
            Files.createDirectories(directory);
        }
        return directory;
    }

    private static Path draftFor(Path target) throws IOException {
        Path directory = makeDirectoryOf(target);
        long token = ThreadLocalRandom.current().nextLong();
        return directory.resolve(".draft-" + HexFormat.of().toHexDigits(token));
    }

    @Override
    public void delete(Collection<String> keys) throws IOException {
        for (String key : keys) {
            Files.deleteIfExists(root.resolve(key));
        }
    }

    /** A link is deleted, and not what it points to. */
    @Override
    public void deleteTree(String directory) throws IOException {
        if (Files.isDirectory(root.resolve(directory), LinkOption.NOFOLLOW_LINKS)) {
            ObjectStore.super.deleteTree(directory);
        }
        Files.deleteIfExists(root.resolve(directory));
    }

    @Override
    public void close() {}
}
