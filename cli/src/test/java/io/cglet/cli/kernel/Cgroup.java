package io.cglet.cli.kernel;

import io.cglet.testing.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/** A cgroup's files, reached without the product's help. The path is as /proc/PID/cgroup shows it. */
public record Cgroup(Path path) {
    /** Where the kernel says that a process is. */
    public static Cgroup of(long pid) throws IOException {
        return in(Files.readString(Path.of("/proc/" + pid + "/cgroup")));
    }

    /** From the text of /proc/PID/cgroup. */
    public static Cgroup in(String membership) {
        String hierarchy = Guest.isV2() ? "" : "memory";
        return membership
                .lines()
                .map(line -> line.split(":", 3))
                .filter(fields -> fields[1].equals(hierarchy))
                .map(fields -> new Cgroup(Path.of(fields[2])))
                .findFirst()
                .orElseThrow();
    }

    public Cgroup parent() {
        return new Cgroup(path.resolve("..").normalize());
    }

    /** On v1 the start of a file's name picks the hierarchy. */
    public Path file(String name) {
        String controller = name.substring(0, name.indexOf('.'));
        String hierarchy = Guest.isV2() ? "" : controller.equals("cgroup") ? "memory" : controller;
        return Path.of("/sys/fs/cgroup", hierarchy, path.toString(), name);
    }

    public boolean exists() {
        return Files.exists(file("cgroup.procs"));
    }

    public String read(String name) throws IOException {
        return Files.readString(file(name)).strip();
    }

    public void write(String name, String value) throws IOException {
        Files.writeString(file(name), value, StandardOpenOption.WRITE);
    }

    /** One line of a file such as cpu.stat. */
    public long counter(String name, String key) throws IOException {
        return read(name)
                .lines()
                .filter(line -> line.startsWith(key + " "))
                .mapToLong(line -> Long.parseLong(line.substring(key.length() + 1)))
                .findFirst()
                .orElseThrow();
    }

    public List<Long> pids() throws IOException {
        return read("cgroup.procs").lines().map(Long::valueOf).toList();
    }

    public long cpuMicros() throws IOException {
        return Guest.isV2() ? counter("cpu.stat", "usage_usec") : Long.parseLong(read("cpuacct.usage")) / 1000;
    }

    public long memoryBytes() throws IOException {
        return Long.parseLong(read(Guest.isV2() ? "memory.current" : "memory.usage_in_bytes"));
    }

    public static String memoryLimitFile() {
        return Guest.isV2() ? "memory.max" : "memory.limit_in_bytes";
    }
}
