package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** What this process was started with, as the launcher recorded it before a shell and a JVM changed it. */
public final class Caller {
    private static final String PREFIX = "CGLET_CALLER_";

    static {
        Libc.bind(Caller.class);
    }

    private final List<String> environment;
    private final Set<Integer> descriptors;
    private final SignalSet blocked;
    private final SignalSet ignored;

    private Caller(List<String> environment, Set<Integer> descriptors, SignalSet blocked, SignalSet ignored) {
        this.environment = environment;
        this.descriptors = descriptors;
        this.blocked = blocked;
        this.ignored = ignored;
    }

    private static native int dup2(int from, int to);

    /** Empty if this JVM was not started by the launcher's {@code limit}. */
    public static Optional<Caller> recordedIn(Map<String, String> variables) {
        if (!variables.containsKey(PREFIX + "PARTS")) {
            return Optional.empty();
        }
        UnaryOperator<String> recorded = name -> variables.getOrDefault(PREFIX + name, "");
        StringBuilder base64 = new StringBuilder();
        for (int part = 0; part < Integer.parseInt(recorded.apply("PARTS")); part++) {
            base64.append(recorded.apply("PART_" + part));
        }
        return Optional.of(new Caller(
                strings(Base64.getDecoder().decode(base64.toString())),
                Arrays.stream(recorded.apply("DESCRIPTORS").split(" ", -1))
                        .filter(number -> !number.isEmpty())
                        .map(Integer::valueOf)
                        .collect(Collectors.toSet()),
                SignalSet.parse(recorded.apply("BLOCKED")),
                SignalSet.parse(recorded.apply("IGNORED"))));
    }

    /** The last of this process's arguments, with the bytes that the JVM could not decode. */
    public static List<String> lastArguments(int count) throws IOException {
        List<String> all = strings(Files.readAllBytes(Path.of("/proc/self/cmdline")));
        return all.subList(all.size() - count, all.size());
    }

    private static List<String> strings(byte[] eachEndedByNul) {
        List<String> strings = List.of(OsStrings.decode(eachEndedByNul).split("\0", -1));
        return strings.subList(0, strings.size() - 1);
    }

    /** Each as {@code NAME=VALUE}, in their order. */
    List<String> environment() {
        return environment;
    }

    Optional<String> variable(String name) {
        return environment.stream()
                .filter(assignment -> assignment.startsWith(name + "="))
                .map(assignment -> assignment.substring(name.length() + 1))
                .findFirst();
    }

    boolean passed(int descriptor) {
        return descriptors.contains(descriptor);
    }

    /** For a child that is to have the caller's signal mask, and to ignore what the caller had it ignore. */
    PosixSpawn newSpawn() throws KernelException {
        // A child can only inherit that a signal is ignored, and the JVM has installed handlers for these two.
        for (Signal signal : List.of(Signal.PIPE, Signal.XFSZ)) {
            if (ignored.contains(signal)) {
                OwnSignals.ignore(signal);
            }
        }
        return new PosixSpawn(blocked, ignored);
    }

    /** Lets go of all but standard error, so that whoever is at a pipe's other end sees the command close it. */
    void releaseDescriptors() throws KernelException {
        try (Descriptor nothing = Descriptor.openForWriting(Path.of("/dev/null"))) {
            for (int descriptor : descriptors) {
                if (descriptor != 2) {
                    dup2(nothing.number(), descriptor);
                }
            }
        }
    }
}
