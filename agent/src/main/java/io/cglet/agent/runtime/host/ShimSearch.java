package io.cglet.agent.runtime.host;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.ProcessInfo;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the shim of a run that has no record left, and makes one from what /proc shows. */
final class ShimSearch {
    /** /proc counts in hundredths of a second. */
    private static final long MILLIS_PER_TICK = 10;

    private final Host host;
    private final List<ProcessInfo> processes = new ArrayList<>();

    ShimSearch(Host host) {
        this.host = host;
    }

    Optional<RunRecord> rebuild(RunFiles files) {
        if (processes.isEmpty()) {
            processes.addAll(ProcessInfo.all());
        }
        for (ProcessInfo shim : processes) {
            try {
                // Anyone can make a process resemble a shim, and a shim's environment decides whom exec runs as.
                if (shim.leadsSession()
                        && shim.isPeer()
                        && shim.arguments().contains(ShimLauncher.NAME)
                        && files.prefix().equals(shim.environment().get("CGLET_FILES"))) {
                    return Optional.of(rebuild(files, shim));
                }
            } catch (IOException endedMeanwhile) {
                // Then it has left nothing to adopt.
            }
        }
        return Optional.empty();
    }

    /** A shim knows neither its pod's namespace nor its revision, which only a pod whose own state is lost needs. */
    private RunRecord rebuild(RunFiles files, ProcessInfo shim) throws IOException {
        ProcessInfo main = child(shim, true).orElseThrow(() -> new IOException("the workload has ended"));
        ProcessId logger = child(shim, false).orElse(shim).id();
        Map<String, String> shimEnv = shim.environment();
        Map<String, String> env = Handover.variablesIn(shimEnv);
        List<String> words = new ArrayList<>(shim.arguments());
        List<String> options = shimEnv.containsKey(ShimLauncher.PRIVILEGES)
                ? List.of(shimEnv.getOrDefault(ShimLauncher.PRIVILEGES, "").split(" ", -1))
                : words;
        int dirOption = words.indexOf("-C");
        Path place = host.folder().relativize(files.folder());
        Moment now = host.clock().now();
        return new RunRecord(
                new ContainerId(
                        place.getName(0).toString(),
                        new NamespacedName("", env.getOrDefault("HOSTNAME", "")),
                        place.getName(1).toString(),
                        files.attempt()),
                "",
                host.clock().bootId(),
                now.plus(Duration.ofMillis(main.id().startTicks() * MILLIS_PER_TICK - now.bootMillis())),
                shim.id(),
                logger,
                main.id(),
                host.cgroups()
                        .cgroupOf(main.id().pid())
                        .map(CgroupPath::toString)
                        .orElse(""),
                main.oomScoreAdj(),
                new ProcessSpec(
                        Credentials.fromOptions(options, env.getOrDefault("HOME", "/"), host.agent()),
                        shimEnv.getOrDefault("DIR", dirOption < 0 ? "/" : words.get(dirOption + 1))),
                TerminationMessage.DEFAULT);
    }

    /** The workload has a session of its own, and the logger stays in the shim's. */
    private Optional<ProcessInfo> child(ProcessInfo shim, boolean ownSession) {
        return processes.stream()
                .filter(it -> it.parent() == shim.id().pid() && it.leadsSession() == ownSession)
                .findFirst();
    }
}
