package io.cglet.agent.runtime.host;

import io.cglet.agent.base.Io;
import io.cglet.cgroupfs.process.Command;
import io.cglet.cgroupfs.process.Executables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The few system programs that stand between the agent and a workload. They may be GNU's, uutils' or BusyBox's, so none
 * is trusted before it has been tried in the form in which it is used. Nothing is looked for until a host pod needs it.
 */
public final class HostTools {
    /** What container runtimes give a process whose image names no PATH. */
    static final String STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    static final Duration TRIAL_TIMEOUT = Duration.ofSeconds(60);

    private record Verdict(List<Object> files, List<String> words) {}

    private final String searchPath;
    private final Map<Object, Verdict> verdicts = new ConcurrentHashMap<>();

    HostTools(String searchPath) {
        this.searchPath = searchPath;
    }

    /** The agent's own PATH comes last, for systems that keep their programs elsewhere. */
    public static HostTools ofThisMachine() {
        return new HostTools("/usr/bin:/bin:" + Objects.requireNonNullElse(System.getenv("PATH"), STANDARD_PATH));
    }

    String searchPath() {
        return searchPath;
    }

    Optional<String> find(String program) {
        return Executables.find(program, searchPath, Path.of("/")).map(Path::toString);
    }

    String require(String program, String debianPackage) throws MissingToolException {
        return find(program)
                .orElseThrow(() -> new MissingToolException(
                        "the host runtime needs the program " + program + "; install " + debianPackage));
    }

    String sh() throws MissingToolException {
        return require("sh", "dash");
    }

    /** The words that a trial chose. It runs again if it failed, or if an upgrade has replaced one of its programs. */
    List<String> remembered(Object question, List<String> programs, Io.Supplier<List<String>> trial)
            throws IOException {
        List<Object> files = new ArrayList<>();
        for (String program : programs) {
            Optional<String> file = find(program);
            files.add(file.isEmpty() ? "" : Files.readAttributes(Path.of(file.get()), "unix:dev,ino,ctime"));
        }
        Verdict known = verdicts.get(question);
        if (known == null || !known.files().equals(files)) {
            known = new Verdict(files, trial.get());
            verdicts.put(question, known);
        }
        return known.words();
    }

    static Command.Result run(List<String> argv, Map<String, String> env, String input) throws IOException {
        return new Command(argv, env).run(input, TRIAL_TIMEOUT);
    }
}
