package dev.featuresink.e2e;

import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The checkout's files, and its programs as processes of their own. */
final class Project {
    static final List<String> CLASS_PATH =
            List.of(System.getProperty("java.class.path").split(File.pathSeparator));

    private Project() {}

    static Path file(String name) {
        return Path.of(System.getProperty("project.root", ".."), name);
    }

    /** A JVM with this one's flags and the examples' logging. */
    static ProcessBuilder java(List<String> classPath, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.add("-Dlog4j2.configurationFile=classpath:log4j2.properties");
        command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath), main.getName()));
        command.addAll(List.of(arguments));
        return new ProcessBuilder(command);
    }
}
