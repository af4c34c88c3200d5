package io.cglet.agent.node;

import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.control.Refusal;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.PodStore;
import io.cglet.agent.state.StoredFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Which kind of agent last used a state folder, so that another kind does not take its pods by accident. */
record Tenancy(AgentOptions.Role role, boolean simulated, boolean systemdDriver, boolean allHostPods) {
    private static final int FORMAT = 1;

    static StoredFiles<Tenancy> files(Consumer<String> warnings) {
        return new StoredFiles<>(Tenancy.class, FORMAT, warnings);
    }

    /** Records this agent as the tenant, unless that would harm the pods that are there. */
    static void take(
            AgentOptions options,
            NodeConfig config,
            List<PodStore.Stored> pods,
            String bootId,
            Consumer<String> warnings)
            throws IOException {
        StoredFiles<Tenancy> files = files(warnings);
        Optional<Tenancy> before = files.read(options.stateDir().agentRecord());
        Tenancy now = new Tenancy(
                options.role(),
                options.simulated(),
                config.images().systemdDriver() && !options.simulated(),
                options.runsAllAsHostPods(config));
        if (before.isPresent()) {
            before.get().check(now, options, pods, bootId);
        }
        try {
            if (!before.equals(Optional.of(now))) {
                files.write(options.stateDir().agentRecord(), now);
            }
        } catch (IOException e) {
            warnings.accept("cannot write to the state folder: " + Failures.describe(e));
        }
    }

    static void requireClusterKept(AgentOptions options, List<PodStore.Stored> pods) throws Refusal {
        if (options.cluster().isEmpty() && pods.stream().anyMatch(it -> it.pod().isOfCluster())) {
            throw Refusal.ofBadInput(
                    "the state folder " + options.stateDir().path()
                            + " holds a cluster's pods; give --kubeconfig again, or leave the cluster with: cglet daemon --stop-pods");
        }
    }

    private void check(Tenancy next, AgentOptions options, List<PodStore.Stored> pods, String bootId) throws Refusal {
        String holds = "the state folder " + options.stateDir().path() + " holds pods ";
        String instead = "; use another --state-dir, or stop them with: cglet daemon --stop-pods --state-dir "
                + options.stateDir().path() + (simulated ? " --simulate" : "");
        boolean running = pods.stream()
                .anyMatch(it -> it.bootId().equals(bootId) && it.pod().hasInstances());
        if (running && simulated != options.simulated()) {
            throw Refusal.of(holds + "that were started " + (simulated ? "with" : "without") + " --simulate" + instead);
        }
        if (running && systemdDriver != next.systemdDriver) {
            throw Refusal.of(holds + "that were started with cgroupDriver: " + (systemdDriver ? "systemd" : "cgroupfs")
                    + "; set that again" + instead);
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
                    .map(it -> Path.of(it.pod().wish().desired().origin()))
                    .anyMatch(origin -> followed.stream().noneMatch(origin::startsWith));
            if (foreign) {
                throw Refusal.of(holds + "of a daemon, which this run would stop" + instead);
            }
        }
    }
}
