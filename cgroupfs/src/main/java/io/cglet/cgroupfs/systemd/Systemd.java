package io.cglet.cgroupfs.systemd;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.process.Command;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One of systemd's managers, the machine's or a user's, reached through systemd's own commands. Calls block. */
public final class Systemd implements UnitManager {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final String SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private final String flag;
    private final Path runtimeDirectory;

    /** The words before each command. */
    private final List<String> wrapper;

    private Systemd(String manager, Path runtimeDirectory, List<String> wrapper) {
        this.wrapper = wrapper;
        this.flag = "--" + manager;
        this.runtimeDirectory = runtimeDirectory;
    }

    public static Systemd system() {
        return new Systemd("system", Path.of("/run"), List.of());
    }

    /** For an agent in a container, which runs the machine's own systemctl from the machine's files. */
    public static Systemd systemBelow(Path root) {
        return root.getNameCount() == 0
                ? system()
                : new Systemd(
                        "system",
                        root.resolve("run"),
                        List.of("chroot", root.toString(), "env", "SYSTEMD_IGNORE_CHROOT=1"));
    }

    /** Goes by the user and not by XDG_RUNTIME_DIR, which su and cron leave unset or pointing at someone else's. */
    public static Systemd user(int uid) {
        return new Systemd("user", Path.of("/run/user", Integer.toUnsignedString(uid)), List.of());
    }

    /** Whether systemd is this machine's init, by the test that sd_booted(3) makes. */
    public static boolean isBooted() {
        return isBootedBelow(Path.of("/"));
    }

    public static boolean isBootedBelow(Path root) {
        return Files.isDirectory(root.resolve("run/systemd/system"));
    }

    /** Whether the machine is on its way down. False without systemd, or if it does not answer. */
    public static boolean isShuttingDown() {
        try {
            return isBooted() && system().property("", "SystemState").equals("stopping");
        } catch (IOException noAnswer) {
            return false;
        }
    }

    /** Whether a user's session bus is there, which {@link #moveIntoNewScope} needs. */
    public boolean hasSessionBus() {
        return Files.exists(runtimeDirectory.resolve("bus"));
    }

    /** The cgroup that holds all of this manager's units. */
    public CgroupPath cgroup() throws IOException {
        String path = property("", "ControlGroup");
        return path.isEmpty() ? CgroupPath.ROOT : CgroupPath.of(path);
    }

    public boolean isActive(String unit) throws IOException {
        return property(unit, "ActiveState").equals("active");
    }

    public void start(String unit) throws IOException {
        run(List.of("systemctl", flag, "start", unit));
    }

    /** Waits until it has stopped. A unit that does not exist is fine. */
    public void stop(String unit) throws IOException {
        try {
            run(List.of("systemctl", flag, "stop", unit));
        } catch (IOException e) {
            if (!property(unit, "ActiveState").equals("inactive")) {
                throw e;
            }
        }
    }

    @Override
    public void reload() throws IOException {
        run(List.of("systemctl", flag, "daemon-reload"));
    }

    @Override
    public void setProperties(String unit, List<String> assignments) throws IOException {
        List<String> command = new ArrayList<>(List.of("systemctl", flag, "set-property", "--runtime", unit));
        command.addAll(assignments);
        run(command);
    }

    /**
     * Deletes what {@link #setProperties} stored for a unit that has stopped. {@code systemctl revert} would take the
     * administrator's drop-ins too.
     */
    public void forgetProperties(String unit) throws IOException {
        Path dropIns = storedProperties().resolve(unit + ".d");
        if (Files.isDirectory(dropIns)) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(dropIns)) {
                for (Path file : files) {
                    Files.delete(file);
                }
            }
            Files.delete(dropIns);
        }
    }

    /** The same for a slice and the slices in it. */
    public void forgetPropertiesWithin(String slice) throws IOException {
        if (Files.isDirectory(storedProperties())) {
            try (DirectoryStream<Path> folders =
                    Files.newDirectoryStream(storedProperties(), slice.replace(".slice", "{,-*}.slice.d"))) {
                for (Path folder : folders) {
                    forgetProperties(String.valueOf(folder.getFileName()).replaceFirst("\\.d$", ""));
                }
            }
        }
    }

    private Path storedProperties() {
        return runtimeDirectory.resolve("systemd/" + flag.substring(2) + ".control");
    }

    /** The words to put before a command so that it runs, under the same pid, as the first process of a new scope. */
    public List<String> inNewScope(String scope, String slice, List<String> assignments) {
        List<String> command = new ArrayList<>(
                List.of("systemd-run", flag, "--scope", "--quiet", "--collect", "--unit=" + scope, "--slice=" + slice));
        assignments.forEach(assignment -> command.add("--property=" + assignment));
        return command;
    }

    /** Asks for a scope around a running process, which systemd-run cannot do. Returns before the move is made. */
    public void moveIntoNewScope(String scope, String description, int pid) throws IOException {
        List<String> command = new ArrayList<>(List.of("busctl", flag, "call", "org.freedesktop.systemd1"));
        command.addAll(List.of("/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit"));
        command.addAll(List.of("ssa(sv)a(sa(sv))", scope, "fail", "3"));
        command.addAll(List.of("PIDs", "au", "1", Integer.toString(pid)));
        command.addAll(List.of("Description", "s", description));
        command.addAll(List.of("CollectMode", "s", "inactive-or-failed", "0"));
        run(command);
    }

    /**
     * All the environment that systemd's commands get. Given NOTIFY_SOCKET, they would report their own exit to systemd
     * as if it were the agent's.
     */
    public Map<String, String> environment() {
        String path = System.getenv().getOrDefault("PATH", "");
        return Map.of(
                "PATH",
                path.isEmpty() ? SEARCH_PATH : SEARCH_PATH + ":" + path,
                "XDG_RUNTIME_DIR",
                runtimeDirectory.toString());
    }

    private String property(String unit, String name) throws IOException {
        return Optional.ofNullable(show(unit, List.of(name)).get(name))
                .orElseThrow(() -> new IOException("`systemctl show " + unit + "` gave no " + name));
    }

    @Override
    public Map<String, String> show(String unit, List<String> properties) throws IOException {
        List<String> command =
                new ArrayList<>(List.of("systemctl", flag, "show", "--property=" + String.join(",", properties)));
        if (!unit.isEmpty()) {
            command.add(unit);
        }
        return run(command)
                .lines()
                .map(line -> line.split("=", 2))
                .filter(pair -> pair.length == 2)
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1], (first, later) -> first));
    }

    private String run(List<String> command) throws IOException {
        Command.Result result =
                new Command(Stream.concat(wrapper.stream(), command.stream()).toList(), environment()).run("", TIMEOUT);
        if (result.code() != 0) {
            throw new IOException("`" + String.join(" ", command) + "` failed: "
                    + (result.err() + result.out()).strip().replace('\n', ' '));
        }
        return result.out();
    }
}
