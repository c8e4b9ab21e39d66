package dev.featuresink.common.testing;

import java.io.IOException;
import java.util.List;

/** Runs Python with pylance and pyarrow. */
public final class Python {
    private Python() {}

    /** Runs a script's text with these as {@code sys.argv[1:]}, and returns what it printed. */
    public static String run(String script, String... arguments)
            throws IOException, InterruptedException {
        String python = OutsidePrograms.program("python").toString();
        ProcessBuilder command = new ProcessBuilder(python, "-I", "-X", "utf8", "-c", script);
        command.command().addAll(List.of(arguments));
        return OutsidePrograms.outputOf(command);
    }
}
