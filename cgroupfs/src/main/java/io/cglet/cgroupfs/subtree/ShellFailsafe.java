package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.mounts.Hierarchy;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.settings.ControlFiles;
import io.cglet.cgroupfs.systemd.Unit;
import io.cglet.cgroupfs.systemd.UnitProperties;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A shell that waits on a pipe that only this process can write to. The pipe ends with the process, and
 * the shell then makes the writes that a file lists. It runs only while there is something to undo. For one thread.
 */
public final class ShellFailsafe implements Failsafe {
    private static final String SCRIPT =
            "read -r _; while read -r file value; do case $file in /*) echo \"$value\" >\"$file\";; *) systemctl set-property --runtime -- \"$file\" $value </dev/null;; esac; done <\"$1\"";

    /** Finds the folder for the list, which need not exist before that is needed. */
    public interface Folder {
        Path create() throws IOException;
    }

    private record Shell(ProcessId process, Descriptor pipe, Hierarchy hierarchy) {}

    private final Cgroups cgroups;
    private final CgroupPath home;
    private final Optional<CgroupPath> ownTree;
    private final Processes processes;
    private final Folder folder;
    private Optional<Shell> shell = Optional.empty();

    /** The shell waits beside the shims. */
    public static Failsafe in(Subtree subtree, Processes processes, Folder folder) {
        return new ShellFailsafe(subtree.cgroups(), subtree.shims(), Optional.of(subtree.root()), processes, folder);
    }

    /** For an agent that has no cgroup of its own. In its unit, systemd would kill the shell along with the agent. */
    public static Failsafe inRootCgroup(Cgroups cgroups, Processes processes, Folder folder) {
        return new ShellFailsafe(cgroups, CgroupPath.ROOT, Optional.empty(), processes, folder);
    }

    private ShellFailsafe(
            Cgroups cgroups, CgroupPath home, Optional<CgroupPath> ownTree, Processes processes, Folder folder) {
        this.cgroups = cgroups;
        this.home = home;
        this.ownTree = ownTree;
        this.processes = processes;
        this.folder = folder;
    }

    @Override
    public void arm(List<Undo> undos, Runnable lost) throws IOException {
        Path list = folder.create().resolve("failsafe");
        Hierarchy hierarchy = shell.isPresent()
                ? shell.get().hierarchy()
                : CgroupMounts.detect().primary();
        // The files come first, since systemd may take long.
        String lines = Stream.concat(
                        undos.stream()
                                .flatMap(undo -> writes(
                                        undo, hierarchy.directory(undo.path()).orElseThrow())),
                        undos.stream()
                                .filter(it ->
                                        ownTree.filter(it.path()::startsWith).isPresent())
                                .flatMap(ShellFailsafe::properties))
                .collect(Collectors.joining());
        Files.move(Files.writeString(list.resolveSibling("failsafe.new"), lines), list, StandardCopyOption.ATOMIC_MOVE);
        if (shell.filter(it -> undos.isEmpty() || !processes.isAlive(it.process()))
                .isPresent()) {
            // Killed, since the end of its pipe would have it undo what a later list has.
            processes.signal(shell.get().process(), Signal.KILL);
            shell.get().pipe().close();
            shell = Optional.empty();
        }
        if (shell.isEmpty() && !undos.isEmpty()) {
            shell = Optional.of(start(list, hierarchy, lost));
        }
    }

    private Shell start(Path list, Hierarchy hierarchy, Runnable lost) throws IOException {
        try (Descriptor.Pipe pipe = Descriptor.pipe()) {
            ProcessId process = processes.spawn(
                    List.of("/bin/sh", "-c", SCRIPT, "cglet-failsafe", list.toString()),
                    Map.of("PATH", "/usr/bin:/bin"),
                    Map.of(0, pipe.readEnd()));
            processes.onExit(process, status -> lost.run());
            cgroups.attach(home, process.pid());
            return new Shell(process, pipe.writeEnd().duplicate(0), hierarchy);
        }
    }

    /** A disk keeps its line in io.max until that is written without limits. */
    static Stream<String> writes(Undo undo, Path directory) {
        Bytes anyPage = new Bytes(1);
        List<ControlValue> throttled = CgroupVersion.V2.render(undo.throttled(), anyPage);
        return CgroupVersion.V2.render(undo.safe(), anyPage).stream()
                .filter(value -> !throttled.contains(value))
                .flatMap(value -> {
                    Stream<String> freed = undo.throttled().ioLimits().keySet().stream()
                            .filter(disk -> value.setting() == Setting.IO_MAX
                                    && !undo.safe().ioLimits().containsKey(disk))
                            .map(disk -> disk + " " + ControlFiles.V2_IO_UNLIMITED);
                    return Stream.concat(freed, value.text().lines())
                            .map(line -> directory.resolve(value.file()) + " " + line + "\n");
                });
    }

    /** Under the systemd driver a pod's unit has been told the throttle, and would get it back at the next reload. */
    static Stream<String> properties(Undo undo) {
        Map<String, String> throttled = UnitProperties.of(undo.throttled(), CgroupVersion.V2);
        String changed = UnitProperties.of(undo.safe(), CgroupVersion.V2).entrySet().stream()
                .filter(it -> !it.getValue().equals(throttled.get(it.getKey())))
                .map(it -> it.getKey() + "=" + it.getValue())
                .collect(Collectors.joining(" "));
        return changed.isEmpty() || !Unit.mayOwn(undo.path())
                ? Stream.of()
                : Stream.of(undo.path().name() + " " + changed + "\n");
    }
}
