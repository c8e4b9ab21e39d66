import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntryPredicate;
import org.apache.commons.compress.archivers.zip.ZipArchiveOutputStream;
import org.apache.commons.compress.archivers.zip.ZipFile;

/**
 * Finishes a bundle: copies the shaded jar, and the large native libraries on the class path,
 * without unpacking them. The shade plugin would spend about a minute compressing them again.
 *
 * <p>Arguments: the shaded jar, the bundle, and a pattern for the libraries' entries. The files in a
 * directory {@code extra} beside the shaded jar are added as they are.
 */
final class AddNativeLibraries {
    private AddNativeLibraries() {}

    public static void main(String[] args) throws IOException {
        try (OutputStream file = Files.newOutputStream(Path.of(args[1]));
                ZipArchiveOutputStream bundle =
                        new ZipArchiveOutputStream(new BufferedOutputStream(file, 1 << 20))) {
            copy(args[0], entry -> true, bundle);
            addExtras(Path.of(args[0]).resolveSibling("extra"), bundle);
            for (String jar : System.getProperty("java.class.path").split(File.pathSeparator)) {
                if (jar.endsWith(".jar")) {
                    copy(jar, entry -> entry.getName().matches(args[2]), bundle);
                }
            }
        }
    }

    private static void addExtras(Path directory, ZipArchiveOutputStream bundle)
            throws IOException {
        try (Stream<Path> files = Files.exists(directory) ? Files.walk(directory) : Stream.of()) {
            for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
                bundle.putArchiveEntry(new ZipArchiveEntry(directory.relativize(file).toString()));
                Files.copy(file, bundle);
                bundle.closeArchiveEntry();
            }
        }
    }

    private static void copy(
            String jar, ZipArchiveEntryPredicate wanted, ZipArchiveOutputStream bundle)
            throws IOException {
        try (ZipFile entries = ZipFile.builder().setFile(jar).get()) {
            entries.copyRawEntries(bundle, wanted);
        }
    }
}
