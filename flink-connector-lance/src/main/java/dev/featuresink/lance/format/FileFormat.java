package dev.featuresink.lance.format;

import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/** The versions of Lance's file format that the sink writes. */
@Internal
public enum FileFormat {
    V2_0(0),
    V2_1(1),
    V2_2(2);

    private final int minor;

    FileFormat(int minor) {
        this.minor = minor;
    }

    /** Finds a format by the name that Lance and its users give it, such as {@code 2.1}. */
    public static Optional<FileFormat> named(String name) {
        return Stream.of(values()).filter(format -> format.toString().equals(name)).findFirst();
    }

    public int minor() {
        return minor;
    }

    @Override
    public String toString() {
        return "2." + minor;
    }
}
