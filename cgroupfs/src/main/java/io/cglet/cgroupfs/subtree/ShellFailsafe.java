package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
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
            "trap '' TERM HUP; read -r _; while read -r file value; do echo \"$value\" >\"$file\"; done <\"$1\"";

    /** Finds the folder for the list, which need not exist before that is needed. */
    public interface Folder {
        Path create() throws IOException;
    }

    private record Shell(ProcessId process, Descriptor pipe, Hierarchy hierarchy) {}

    private final Optional<Subtree> subtree;
    private final Processes processes;
    private final Folder folder;
    private Optional<Shell> shell = Optional.empty();

    /** Without a subtree the shell stays in this process's unit, and is done before systemd goes on from SIGTERM to SIGKILL. */
    public ShellFailsafe(Optional<Subtree> subtree, Processes processes, Folder folder) {
        this.subtree = subtree;
        this.processes = processes;
        this.folder = folder;
    }

    @Override
    public void arm(List<Undo> undos, Runnable lost) throws IOException {
        Path list = folder.create().resolve("failsafe");
        Hierarchy hierarchy = shell.isPresent()
                ? shell.get().hierarchy()
                : CgroupMounts.detect().primary();
        String lines = undos.stream()
                .flatMap(undo -> writes(undo, hierarchy.directory(undo.path()).orElseThrow()))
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
                    Map.of(),
                    Map.of(0, pipe.readEnd()));
            processes.onExit(process, status -> lost.run());
            if (subtree.isPresent()) {
                subtree.get().cgroups().attach(subtree.get().shims(), process.pid());
            }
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
}
