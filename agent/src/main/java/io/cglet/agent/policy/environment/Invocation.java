package io.cglet.agent.policy.environment;

import io.cglet.cgroupfs.process.OsStrings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A container's command, arguments and variables, with every reference resolved, as {@link OsStrings}. */
public record Invocation(List<String> command, List<String> args, Map<String, String> env) {
    public List<String> argv() {
        return Stream.concat(command.stream(), args.stream()).toList();
    }

    /** The first variable to which a Secret has given bytes that are not UTF-8. Arguments get them only from one. */
    public Optional<String> firstBinaryVariable() {
        return env.entrySet().stream()
                .filter(variable -> !OsStrings.isUtf8(variable.getValue()))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    @Override
    public String toString() {
        return "Invocation" + env.keySet(); // the values may hold Secrets
    }
}
