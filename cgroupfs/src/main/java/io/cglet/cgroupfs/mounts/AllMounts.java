package io.cglet.cgroupfs.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/** What is mounted in any mount namespace that has a process. */
public final class AllMounts {
    private AllMounts() {}

    /** Each as the processes of its own namespace name it. */
    public static Set<Path> points() throws IOException {
        Set<Path> points = new HashSet<>();
        Set<Path> namespaces = new HashSet<>();
        try (DirectoryStream<Path> processes = Files.newDirectoryStream(Path.of("/proc"), "[0-9]*")) {
            for (Path process : processes) {
                Path namespace = namespaceOf(process);
                if (!namespaces.contains(namespace)) {
                    try {
                        Mount.parseAll(new String(Files.readAllBytes(process.resolve("mountinfo")), UTF_8))
                                .forEach(mount -> points.add(Path.of(mount.point())));
                        namespaces.add(namespace);
                    } catch (IOException ended) {
                        // Another process may have the same namespace.
                    }
                }
            }
        }
        return points;
    }

    /** Another user's process shows its mounts but not its namespace, and so stands for itself. */
    private static Path namespaceOf(Path process) {
        try {
            return Files.readSymbolicLink(process.resolve("ns/mnt"));
        } catch (IOException anothers) {
            return process;
        }
    }
}
