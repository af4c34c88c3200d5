package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.runtime.cri.CgroupDriver;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.systemd.Systemd;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Which kind of agent last used a state folder, so that another kind does not take its pods by accident. */
record AgentRecord(AgentOptions.Role role, boolean simulated, boolean systemdDriver, boolean allHostPods) {
    private static final int FORMAT = 1;

    static StoredFiles<AgentRecord> files(StateWarnings warnings) {
        return new StoredFiles<>(AgentRecord.class, FORMAT, warnings);
    }

    /** Records this agent as the state folder's user, unless that would harm the pods that are there. */
    static AgentRecord take(
            AgentOptions options,
            NodeConfig config,
            List<PodCheckpoints.Stored> pods,
            String bootId,
            StateWarnings warnings)
            throws IOException {
        StoredFiles<AgentRecord> files = files(warnings);
        Optional<AgentRecord> before = files.read(options.stateDir().agentRecord());
        AgentRecord now = new AgentRecord(
                options.role(),
                options.simulated(),
                !options.simulated()
                        && usesSystemdDriver(config, before, pods, bootId, () -> driverOfRuntime(options, config)),
                options.runsAllAsHostPods(config));
        if (before.isPresent()) {
            before.get().check(now, options, pods, bootId);
        }
        try {
            if (!before.equals(Optional.of(now))) {
                files.write(options.stateDir().agentRecord(), now);
            }
        } catch (IOException e) {
            warnings.warn("cannot write to the state folder: " + Failures.describe(e));
        }
        return now;
    }

    /**
     * Pods that run cannot move, so their driver stays. Otherwise the runtime's answer decides, as it does for a kubelet. If
     * that is not up yet, pods from images are best served by its last answer.
     */
    static boolean usesSystemdDriver(
            NodeConfig config,
            Optional<AgentRecord> before,
            List<PodCheckpoints.Stored> pods,
            String bootId,
            Supplier<Optional<CgroupDriver>> runtime) {
        if (before.isPresent() && pods.stream().anyMatch(it -> it.bootId().equals(bootId) && holdsCgroup(it.pod()))) {
            return before.get().systemdDriver;
        }
        boolean hadImagePods = before.filter(it -> !it.allHostPods).isPresent()
                && pods.stream().anyMatch(it -> !it.pod().pod().spec().asksForHostRuntime());
        return runtime.get()
                .map(CgroupDriver.SYSTEMD::equals)
                .orElse(config.images().systemdDriver() || (hadImagePods && before.get().systemdDriver));
    }

    /** A pod from an image keeps its sandbox between runs. */
    private static boolean holdsCgroup(PodState pod) {
        return pod.hasInstances()
                || (PodPhases.holdsResources(pod)
                        && pod.containers().values().stream()
                                .anyMatch(it -> it.latestIds().isPresent()));
    }

    /** It is not asked by an agent that could run no image, or could make no slice. */
    private static Optional<CgroupDriver> driverOfRuntime(AgentOptions options, NodeConfig config) {
        return options.runsAllAsHostPods(config) || !Identity.current().isRoot() || !Systemd.isBooted()
                ? Optional.empty()
                : CgroupDriver.ofRuntime(config.images());
    }

    static void requireClusterKept(AgentOptions options, List<PodCheckpoints.Stored> pods) throws Refusal {
        if (options.cluster().isEmpty() && pods.stream().anyMatch(it -> it.pod().source() == SourceKind.API_SERVER)) {
            throw Refusal.ofBadInput(
                    "the state folder " + options.stateDir().path()
                            + " holds a cluster's pods; give --kubeconfig again, or leave the cluster with: cglet daemon --stop-pods");
        }
    }

    private void check(AgentRecord next, AgentOptions options, List<PodCheckpoints.Stored> pods, String bootId)
            throws Refusal {
        String holds = "the state folder " + options.stateDir().path() + " holds pods ";
        String instead = "; use another --state-dir, or stop them with: cglet daemon --stop-pods --state-dir "
                + options.stateDir().path() + (simulated ? " --simulate" : "");
        boolean running = pods.stream()
                .anyMatch(it -> it.bootId().equals(bootId) && it.pod().hasInstances());
        if (running && simulated != options.simulated()) {
            throw Refusal.of(holds + "that were started " + (simulated ? "with" : "without") + " --simulate" + instead);
        }

        boolean changesRuntime = allHostPods != next.allHostPods
                && !simulated
                && pods.stream()
                        .anyMatch(it -> it.bootId().equals(bootId)
                                && it.pod().hasInstances()
                                && !it.pod().pod().spec().asksForHostRuntime());
        if (changesRuntime) {
            throw Refusal.of(holds + "that were started " + (allHostPods ? "with" : "without") + " --runtime host"
                    + instead + (allHostPods ? " --runtime host" : ""));
        }
        if (role == AgentOptions.Role.DAEMON && options.role() == AgentOptions.Role.FOREGROUND) {
            List<Path> followed = options.paths().stream()
                    .map(path -> path.toAbsolutePath().normalize())
                    .toList();
            boolean foreign = pods.stream()
                    .map(it -> Path.of(it.pod().desired().latest().origin()))
                    .anyMatch(origin -> followed.stream().noneMatch(origin::startsWith));
            if (foreign) {
                throw Refusal.of(holds + "of a daemon, which this run would stop" + instead);
            }
        }
    }
}
