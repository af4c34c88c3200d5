package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** What /proc says of a living process. Text is decoded by {@link OsStrings}. */
public record ProcessInfo(ProcessId id, int parent, int session) {
    public static Optional<ProcessInfo> of(ProcessId process) {
        return of(process.pid()).filter(found -> found.id.equals(process));
    }

    private static Optional<ProcessInfo> of(int pid) {
        return ProcStat.of(pid)
                .filter(stat -> stat.isAlive())
                .map(stat -> new ProcessInfo(new ProcessId(pid, stat.startTicks()), stat.parent(), stat.session()));
    }

    /** Every process that this one may read. */
    public static List<ProcessInfo> all() {
        List<ProcessInfo> all = new ArrayList<>();
        for (String name : Objects.requireNonNullElse(new File("/proc").list(), new String[0])) {
            if (Character.isDigit(name.charAt(0)) && Files.isReadable(Path.of("/proc", name, "stat"))) {
                of(Integer.parseInt(name)).ifPresent(all::add);
            }
        }
        return all;
    }

    public boolean leadsSession() {
        return session == id.pid();
    }

    /**
     * Whether it has this process's user and root folder, and so could do all that this one can. A container's process
     * has another root, and a set-user-ID program another real user.
     */
    public boolean isPeer() {
        try {
            return Files.isSameFile(file("root"), Path.of("/"))
                    && users(file("status")).equals(users(Path.of("/proc/self/status")));
        } catch (IOException goneOrAnothers) {
            return false;
        }
    }

    private static List<String> users(Path status) throws IOException {
        return Arrays.stream(Files.readString(status, ISO_8859_1).split("\n", -1))
                .filter(line -> line.startsWith("Uid:"))
                .toList();
    }

    public List<String> arguments() throws IOException {
        return strings("cmdline");
    }

    /** What its program was started with. */
    public Map<String, String> environment() throws IOException {
        Map<String, String> env = new LinkedHashMap<>();
        for (String assignment : strings("environ")) {
            int sign = assignment.indexOf('=');
            if (sign > 0) {
                env.put(assignment.substring(0, sign), assignment.substring(sign + 1));
            }
        }
        return env;
    }

    public int oomScoreAdj() throws IOException {
        return Integer.parseInt(Files.readString(file("oom_score_adj")).strip());
    }

    private List<String> strings(String name) throws IOException {
        byte[] bytes = Files.readAllBytes(file(name));
        if (!ProcStat.isAlive(id)) {
            throw new IOException("process " + id.pid() + " has ended");
        }
        List<String> strings = List.of(OsStrings.decode(bytes).split("\0", -1));
        return strings.subList(0, strings.size() - 1);
    }

    Path file(String name) {
        return Path.of("/proc", Integer.toString(id.pid()), name);
    }
}
