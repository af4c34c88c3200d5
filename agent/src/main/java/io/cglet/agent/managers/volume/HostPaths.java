package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Modes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Checks that a path of the machine is what a hostPath's {@code type} says, and makes it if that asks. */
final class HostPaths {
    private static final int KIND_BITS = 0170000;
    private static final Map<String, Integer> KINDS = Map.of(
            "Directory", 0040000, "File", 0100000, "Socket", 0140000, "CharDevice", 0020000, "BlockDevice", 0060000);

    private HostPaths() {}

    static boolean isBlockDevice(Path path) throws IOException {
        return is(path, "BlockDevice");
    }

    private static boolean is(Path path, String kind) throws IOException {
        return Files.exists(path) && (Modes.of(path) & KIND_BITS) == KINDS.getOrDefault(kind, 0);
    }

    static Path checked(String text, String type) throws IOException {
        if (!text.startsWith("/") || text.indexOf('\0') >= 0) {
            throw new IOException("the hostPath \"" + text + "\" is not an absolute path");
        }
        Path path = Path.of(text);
        if (Files.notExists(path) && type.equals("DirectoryOrCreate")) {
            Modes.set(Files.createDirectories(path), 0755);
        } else if (Files.notExists(path) && type.equals("FileOrCreate")) {
            Modes.set(Files.createFile(path), 0644);
        }
        String kind = type.replace("OrCreate", "");
        if (!type.isEmpty() && !is(path, kind)) {
            throw new IOException("hostPath type check failed: " + path + " is not a " + kind);
        }
        return path;
    }
}
