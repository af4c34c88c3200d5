package io.cglet.cgroupfs.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** An effective user and group. */
public record Identity(int uid, int gid) {
    /** This process's. Read from /proc, so that a command which only asks who it is loads no native code. */
    public static Identity current() {
        try {
            List<String> status = Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1);
            return new Identity(effective(status, "Uid:"), effective(status, "Gid:"));
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read /proc/self/status: cglet needs Linux with /proc mounted", e);
        }
    }

    public boolean isRoot() {
        return uid == 0;
    }

    private static int effective(List<String> status, String key) throws IOException {
        for (String line : status) {
            if (line.startsWith(key)) {
                // The key, then the real, effective, saved and file system ids.
                return Integer.parseUnsignedInt(line.split("\t", -1)[2]);
            }
        }
        throw new IOException("no line starts with " + key);
    }
}
