package io.cglet.cgroupfs.process;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** A second, small JVM that runs one of this one's classes. */
public final class HelperJvm {
    private HelperJvm() {}

    /** The command, which works from any folder. */
    public static List<String> running(Class<?> main) {
        List<String> words = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx32m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-cp",
                Arrays.stream(System.getProperty("java.class.path", "").split(File.pathSeparator, -1))
                        .map(entry -> Path.of(entry).toAbsolutePath().toString())
                        .collect(Collectors.joining(File.pathSeparator))));
        // Where the native libraries are, or may be unpacked.
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.matches("jna\\.(boot\\.library\\.path|tmpdir)|cglet\\..*|java\\.io\\.tmpdir"))
                .forEach(name -> words.add("-D" + name + "=" + System.getProperty(name)));
        words.add(main.getName());
        return words;
    }
}
