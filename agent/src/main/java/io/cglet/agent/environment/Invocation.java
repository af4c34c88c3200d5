package io.cglet.agent.environment;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A container's command, arguments and variables, with every reference resolved. */
public record Invocation(List<String> command, List<String> args, Map<String, String> env) {
    public List<String> argv() {
        return Stream.concat(command.stream(), args.stream()).toList();
    }

    @Override
    public String toString() {
        return "Invocation" + env.keySet(); // the values may hold Secrets
    }
}
