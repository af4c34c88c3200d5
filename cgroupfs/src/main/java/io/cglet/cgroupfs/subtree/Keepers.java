package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Descriptor.Pipe;
import io.cglet.cgroupfs.process.Command;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.process.Signal;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Idle processes that keep a scope alive, since systemd removes an empty one. There are two, so that the loss of either
 * leaves the scope standing, and they have a leaf of their own, out of reach of the limits on pods and shims.
 */
final class Keepers {
    private static final int WANTED = 2;
    private static final Duration START_TIMEOUT = Duration.ofSeconds(60);
    private static final String STARTED = "started";
    // It waits to be told that it is in its leaf. Should the agent die first, the read fails and no stray is left.
    // Then it reads for ever from a pipe of which it holds both ends, which takes no other program.
    private static final String SCRIPT =
            "echo " + STARTED + "; read -r placed && exec <&3 >/dev/null 2>&1 && read -r never";

    private final Processes processes;
    private final Cgroups cgroups;
    private final CgroupPath leaf;
    private final Map<String, String> environment;
    private final Runnable onLoss;
    private final Set<ProcessId> watched = ConcurrentHashMap.newKeySet();

    Keepers(Processes processes, DelegatedRoot delegatedRoot, Map<String, String> environment, Runnable onLoss) {
        this.processes = processes;
        this.cgroups = delegatedRoot.unconfined();
        this.leaf = delegatedRoot.top().child("keepers");
        this.environment = environment;
        this.onLoss = onLoss;
    }

    /** Starts the first one through a command that makes the scope around it. */
    void startFirst(List<String> inNewScope) throws IOException {
        start(inNewScope);
    }

    /** Watches those that exist, whoever started them, and starts those that are missing. */
    void startMissing() throws IOException {
        List<Integer> present = cgroups.processes(leaf);
        present.forEach(pid -> processes.identify(pid).ifPresent(this::watch));
        for (int count = present.size(); count < WANTED; count++) {
            start(List.of());
        }
    }

    private void start(List<String> wrapper) throws IOException {
        List<String> argv = new ArrayList<>(wrapper);
        argv.addAll(List.of("/bin/sh", "-c", SCRIPT, "cglet-keeper"));
        argv.set(0, new Command(argv, environment).program().toString());
        try (Pipe input = Descriptor.pipe();
                Pipe output = Descriptor.pipe();
                Pipe idle = Descriptor.pipe()) {
            ProcessId keeper = processes.spawn(
                    argv,
                    environment,
                    Map.of(
                            0,
                            input.readEnd(),
                            1,
                            output.writeEnd(),
                            2,
                            output.writeEnd(),
                            3,
                            idle.readEnd(),
                            4,
                            idle.writeEnd()));
            output.writeEnd().close();
            try {
                awaitLine(STARTED, output.readEnd(), leaf.parent().name());
                cgroups.create(leaf);
                cgroups.attach(leaf, keeper.pid());
                input.writeEnd().write("\n");
            } catch (IOException e) {
                processes.signal(keeper, Signal.KILL);
                processes.onExit(keeper, status -> {});
                throw e;
            }
            watch(keeper);
        }
    }

    /** Any other line is why {@code what} did not start. */
    static void awaitLine(String expected, Descriptor output, String what) throws IOException {
        StringJoiner complaints = new StringJoiner(" ");
        while (true) {
            String line = output.readLine(START_TIMEOUT)
                    .orElseThrow(() -> new IOException("cannot start " + what + ": " + complaints));
            if (line.equals(expected)) {
                return;
            }
            complaints.add(line);
        }
    }

    private void watch(ProcessId keeper) {
        if (watched.add(keeper)) {
            processes.onExit(keeper, status -> {
                watched.remove(keeper);
                onLoss.run();
            });
        }
    }
}
