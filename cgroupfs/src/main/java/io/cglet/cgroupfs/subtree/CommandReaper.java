package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.process.HelperJvm;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * What a {@link CommandKeeper} becomes when the process that ran the command has gone without removing its cgroup. If
 * that process was killed, so is everything in the cgroup. What a command left running at its end is waited for.
 */
public final class CommandReaper {
    private CommandReaper() {}

    /** The command, which takes the keeper's last state as one more word. */
    static List<String> words(String cgroupName) {
        List<String> words = new ArrayList<>(HelperJvm.running(CommandReaper.class));
        words.add(cgroupName);
        return words;
    }

    /** In the cgroup and below it. */
    static List<ProcessId> processesIn(Cgroups cgroups, CgroupPath path, Processes processes) throws KernelException {
        List<ProcessId> found = new ArrayList<>();
        cgroups.processes(path).forEach(pid -> processes.identify(pid).ifPresent(found::add));
        for (CgroupPath child : cgroups.children(path)) {
            found.addAll(processesIn(cgroups, child, processes));
        }
        return found.stream().distinct().filter(processes::isAlive).toList();
    }

    public static void main(String[] words) throws IOException, InterruptedException {
        try (Watcher watcher = new Watcher()) {
            Origin origin = Origin.ofThisProcess(CgroupMounts.detect());
            Nesting nesting = Nesting.in(origin, watcher);
            DelegatedRoot root =
                    new DelegatedRoot(nesting.cgroups(), origin.cgroup().child(words[0]));
            if (words[1].equals(CommandKeeper.ENDED)) {
                awaitEmpty(root, new Processes(watcher));
            } else {
                root.killAll();
            }
            root.remove();
            nesting.undoIfUnused();
        }
    }

    private static void awaitEmpty(DelegatedRoot root, Processes processes)
            throws KernelException, InterruptedException {
        while (!root.unconfined().removeIfVacated(root.top())) {
            CountDownLatch ended = new CountDownLatch(1);
            Optional<Watch> exit = processesIn(root.unconfined(), root.top(), processes).stream()
                    .findFirst()
                    .map(process -> processes.onExit(process, status -> ended.countDown()));
            // No event tells of a process that is moved away, nor of one that v1 has stopped listing while it exits.
            var unused = ended.await(exit.isPresent() ? 60 : 1, TimeUnit.SECONDS);
            exit.ifPresent(Watch::close);
        }
    }
}
