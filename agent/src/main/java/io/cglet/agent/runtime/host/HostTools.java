package io.cglet.agent.runtime.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The few system programs that stand between the agent and a workload. */
public record HostTools(Path sh, Path env, Path setsid, Path nice, Optional<Path> setpriv) {
    /** What container runtimes give a process whose image names no PATH. */
    static final String STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /** The agent's own PATH comes last, for systems that keep their programs elsewhere. */
    static final String SEARCH_PATH =
            "/usr/bin:/bin:" + Objects.requireNonNullElse(System.getenv("PATH"), STANDARD_PATH);

    /** Fails with what is missing and which package has it. */
    public static HostTools find() throws IOException {
        for (String usedByShim : List.of("dd", "wc", "rm")) {
            require(usedByShim, "coreutils");
        }
        return new HostTools(
                require("sh", "dash"),
                require("env", "coreutils"),
                require("setsid", "util-linux"),
                require("nice", "coreutils"),
                which("setpriv", SEARCH_PATH, Path.of("/")));
    }

    /** Runs {@code env} to see that it has {@code -S} and {@code -C}, which BusyBox's lacks. */
    public HostTools verified() throws IOException {
        Process trial = new ProcessBuilder(env.toString(), "-C", "/", "-S", "-i", sh.toString(), "-c", ":")
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        if (trial.onExit().join().exitValue() != 0) {
            throw new IOException(env + " lacks the options -S and -C; install coreutils 8.30 or later");
        }
        return this;
    }

    private static Path require(String program, String debianPackage) throws IOException {
        return which(program, SEARCH_PATH, Path.of("/"))
                .orElseThrow(() -> new IOException(
                        "the host runtime needs the program " + program + "; install " + debianPackage));
    }

    /** Finds a program as {@code execvp} would. */
    static Optional<Path> which(String program, String searchPath, Path workingDir) {
        Stream<Path> candidates = program.contains("/")
                ? Stream.of(workingDir.resolve(program))
                : Arrays.stream(searchPath.split(":", -1))
                        .map(folder -> workingDir.resolve(folder).resolve(program));
        return candidates
                .filter(Files::isRegularFile)
                .filter(Files::isExecutable)
                .findFirst();
    }
}
