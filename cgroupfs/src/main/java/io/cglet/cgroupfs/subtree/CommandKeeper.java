package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.process.Children;
import io.cglet.cgroupfs.process.Command;
import io.cglet.cgroupfs.process.Processes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * An idle shell in a session of its own, which outlives this process however that ends. It then kills the command if
 * that still runs, and becomes the program that cleans up. Under systemd it is also what keeps the scope alive.
 */
final class CommandKeeper {
    /** The last argument of the program that cleans up, if the command had ended by itself. */
    static final String ENDED = "ended";

    private static final String STARTED = "started";
    // Each line of its input is the command's state. It ignores SIGTERM so that a scope which is being stopped lasts
    // until the command's usage has been read.
    private static final String SCRIPT = """
            trap '' TERM PIPE; echo %s; exec >/dev/null 2>&1
            while read -r line; do state=$line; done
            case $state in [1-9]*) kill -s KILL "$state" ;; esac
            [ $# = 0 ] || exec "$@" "$state"
            """.replace("%s", STARTED);

    private final int pid;
    private final Descriptor states;

    private CommandKeeper(int pid, Descriptor states) {
        this.pid = pid;
        this.states = states;
    }

    /** @param wrapper the words that start it in a new scope, or none */
    static CommandKeeper start(
            Processes processes, List<String> wrapper, Map<String, String> environment, List<String> cleanUp)
            throws IOException {
        List<String> argv = new ArrayList<>(wrapper);
        // The script is not an argument, which keeps it out of ps and from systemd-run's expansion of variables.
        argv.addAll(List.of("/bin/sh", "-c", "eval \"$CGLET_KEEPER\"", "cglet-keeper"));
        argv.addAll(cleanUp);
        argv.set(0, new Command(argv, environment).program().toString());
        Map<String, String> variables = new HashMap<>(environment);
        variables.put("CGLET_KEEPER", SCRIPT);
        variables.put("LC_ALL", "C.UTF-8");
        Descriptor.Pipe input = Descriptor.pipe();
        try (Descriptor inputEnd = input.readEnd();
                Descriptor.Pipe output = Descriptor.pipe()) {
            int pid = processes
                    .spawn(argv, variables, Map.of(0, inputEnd, 1, output.writeEnd(), 2, output.writeEnd()))
                    .pid();
            output.writeEnd().close();
            Keepers.awaitLine(STARTED, output.readEnd(), "a keeper for the command's cgroup");
            return new CommandKeeper(pid, input.writeEnd());
        } catch (IOException e) {
            input.close();
            throw e;
        }
    }

    int pid() {
        return pid;
    }

    void commandIs(int commandPid) throws KernelException {
        states.write(commandPid + "\n");
    }

    void commandEnded() {
        try {
            states.write(ENDED + "\n");
        } catch (KernelException killed) {
            // Then it has nothing to be told.
        }
    }

    /** Ends it without any cleaning up. */
    void dismiss() {
        Children.killAndReap(pid);
        states.close();
    }
}
