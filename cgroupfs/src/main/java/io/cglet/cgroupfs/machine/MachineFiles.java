package io.cglet.cgroupfs.machine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.IdSet;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Reads a {@link Machine} from the /proc, /sys and /etc below a root folder. */
record MachineFiles(Path root) {
    private static final long AT_PAGESZ = 6;
    private static final int LONGEST_FILE_BYTES = 16 * 1024;

    Machine read() throws IOException {
        String meminfo = text("proc/meminfo");
        return new Machine(
                onlineCpus(),
                kibibytes(meminfo, "MemTotal:"),
                kibibytes(meminfo, "SwapTotal:"),
                pageSize(),
                Math.min(
                        Long.parseLong(text("proc/sys/kernel/pid_max")),
                        Long.parseLong(text("proc/sys/kernel/threads-max"))),
                text("proc/sys/kernel/hostname"),
                text("proc/sys/kernel/osrelease"),
                osName(),
                architecture(System.getProperty("os.arch")));
    }

    /** Not the JVM's own count, which shrinks with this process's affinity and CPU quota. */
    private int onlineCpus() throws IOException {
        return IdSet.parse(text("sys/devices/system/cpu/online")).size();
    }

    private static Bytes kibibytes(String meminfo, String key) throws IOException {
        String value = valueOf(meminfo, key).orElseThrow(() -> new IOException("/proc/meminfo lacks " + key));
        return new Bytes(Long.parseLong(value.replace("kB", "").strip()) * 1024);
    }

    /** The auxiliary vector is a list of pairs of machine words: a key, then its value. */
    private Bytes pageSize() throws IOException {
        ByteBuffer vector = ByteBuffer.wrap(bytes("proc/self/auxv")).order(ByteOrder.nativeOrder());
        boolean narrow = "32".equals(System.getProperty("sun.arch.data.model"));
        while (vector.hasRemaining()) {
            long key = narrow ? vector.getInt() : vector.getLong();
            long value = narrow ? vector.getInt() : vector.getLong();
            if (key == AT_PAGESZ) {
                return new Bytes(value);
            }
        }
        throw new IOException("/proc/self/auxv lacks the page size");
    }

    private String osName() throws IOException {
        for (String file : List.of("etc/os-release", "usr/lib/os-release")) {
            if (Files.isReadable(root.resolve(file))) {
                return valueOf(text(file), "PRETTY_NAME=")
                        .map(name -> name.replace("\"", "").replace("'", ""))
                        .orElse("Linux");
            }
        }
        return "Linux";
    }

    static String architecture(String javaName) {
        return switch (javaName) {
            case "aarch64" -> "arm64";
            case "x86", "i386" -> "386";
            case "loongarch64" -> "loong64";
            default -> javaName;
        };
    }

    private static Optional<String> valueOf(String lines, String key) {
        for (String line : lines.split("\n", -1)) {
            if (line.startsWith(key)) {
                return Optional.of(line.substring(key.length()).strip());
            }
        }
        return Optional.empty();
    }

    private String text(String file) throws IOException {
        return new String(bytes(file), UTF_8).strip();
    }

    /** Not Files.readAllBytes, whose first read takes one byte: a numeric sysctl gives nothing to a second read. */
    private byte[] bytes(String file) throws IOException {
        byte[] buffer = new byte[LONGEST_FILE_BYTES];
        try (InputStream in = new FileInputStream(root.resolve(file).toFile())) {
            return Arrays.copyOf(buffer, in.readNBytes(buffer, 0, buffer.length));
        }
    }
}
