package io.cglet.cgroupfs.machine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineTest {
    @TempDir
    Path root;

    @Test
    void readsEachFactFromItsFile() throws IOException {
        write("proc/meminfo", "MemTotal:        2014256 kB\nSwapCached: 1 kB\nSwapTotal:          1024 kB\n");
        write("sys/devices/system/cpu/online", "0-3,6,8-9\n");
        write("proc/sys/kernel/pid_max", "4194304\n");
        write("proc/sys/kernel/threads-max", "15490\n");
        write("proc/sys/kernel/hostname", "edge-1\n");
        write("proc/sys/kernel/osrelease", "6.1.0\n");
        write("usr/lib/os-release", "NAME=Debian\nPRETTY_NAME=\"Debian GNU/Linux 12\"\n");
        Files.write(
                Files.createDirectory(root.resolve("proc/self")).resolve("auxv"),
                Files.readAllBytes(Path.of("/proc/self/auxv")));

        Machine here = Machine.detect();
        assertThat(new MachineFiles(root).read())
                .isEqualTo(new Machine(
                        7,
                        new Bytes(2014256L * 1024),
                        new Bytes(1024 * 1024),
                        here.pageSize(),
                        15490,
                        "edge-1",
                        "6.1.0",
                        "Debian GNU/Linux 12",
                        here.architecture()));
    }

    @Test
    void agreesWithOtherViewsOfThisMachine() throws IOException {
        Machine machine = Machine.detect();
        assertThat(machine.pageSize().value()).isEqualTo(number("getconf PAGESIZE"));
        assertThat(machine.pidLimit())
                .isEqualTo(
                        Math.min(number("cat /proc/sys/kernel/pid_max"), number("cat /proc/sys/kernel/threads-max")));
        assertThat(machine.kernelRelease()).isEqualTo(System.getProperty("os.version"));
    }

    private static long number(String command) throws IOException {
        try (InputStream output = new ProcessBuilder(command.split(" ")).start().getInputStream()) {
            return Long.parseLong(new String(output.readAllBytes(), UTF_8).strip());
        }
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }
}
