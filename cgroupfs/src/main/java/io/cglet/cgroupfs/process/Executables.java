package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.mounts.RootFolder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where a program is, and what it was built with. */
public final class Executables {
    /** Linkers put an ELF file's notes right after its headers, or at the end of its first page. */
    private static final int HEAD_BYTES = 16 << 10;

    /** The type and name of the note that holds a Go build ID, in either byte order. It survives stripping. */
    private static final List<String> GO_NOTES = List.of("\4\0\0\0Go\0\0", "\0\0\0\4Go\0\0");

    private Executables() {}

    /** Finds a program as {@code execvp} would. */
    public static Optional<Path> find(String program, String searchPath, Path workingDir) {
        return candidates(program, searchPath, workingDir)
                .filter(Executables::isExecutable)
                .findFirst();
    }

    /** Whether {@code execvp} would find it for a process that has this root folder. */
    public static boolean exists(String program, String searchPath, Path workingDir, RootFolder root) {
        if (root.equals(RootFolder.OWN)) {
            return find(program, searchPath, workingDir).isPresent();
        }
        return candidates(program, searchPath, workingDir).anyMatch(file -> {
            try {
                return isExecutable(root.outside(root.realPath(file)));
            } catch (IOException loopOfLinks) {
                return false;
            }
        });
    }

    private static Stream<Path> candidates(String program, String searchPath, Path workingDir) {
        return program.contains("/")
                ? Stream.of(workingDir.resolve(program))
                : Arrays.stream(searchPath.split(":", -1))
                        .map(folder -> workingDir.resolve(folder).resolve(program));
    }

    private static boolean isExecutable(Path file) {
        return Files.isRegularFile(file) && Files.isExecutable(file);
    }

    /** False as well if the process is gone or is another user's. */
    public static boolean isGo(int pid) {
        return isGo(Path.of("/proc", Integer.toString(pid), "exe"));
    }

    static boolean isGo(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            String head = new String(in.readNBytes(HEAD_BYTES), StandardCharsets.ISO_8859_1);
            return head.startsWith("\177ELF") && GO_NOTES.stream().anyMatch(head::contains);
        } catch (IOException e) {
            return false;
        }
    }
}
