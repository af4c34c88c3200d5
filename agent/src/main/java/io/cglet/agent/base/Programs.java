package io.cglet.agent.base;

import io.cglet.cgroupfs.process.Command;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs a helper program to its end, in the agent's environment. Blocks. */
public final class Programs {
    /** Each stream is cut at 1 MiB. */
    public record Result(int code, String out, String err) {}

    private Programs() {}

    /** The input has to fit in a pipe, and the program is killed when the time is up. */
    public static Result run(List<String> command, Map<String, String> variables, String input, Duration timeout)
            throws IOException {
        Map<String, String> env = new HashMap<>(System.getenv());
        env.remove("NOTIFY_SOCKET");
        env.putIfAbsent("PATH", "/usr/bin:/bin");
        env.putAll(variables);
        Command.Result result = new Command(command, env).run(input, timeout);
        return new Result(result.code(), result.out(), result.err());
    }
}
