package io.cglet.agent.node;

import io.cglet.agent.cluster.ClusterLink;
import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.events.Event;
import io.cglet.agent.metrics.ReadOnlyPort;
import io.cglet.agent.reconcile.Surroundings;
import java.io.IOException;
import java.util.Deque;
import java.util.Optional;

/** What an agent has besides its control socket, if it is asked to: metrics, the read-only port, and a cluster. */
record Outlets(Optional<AgentMeters> meters, Optional<ClusterLink> cluster) {
    static final Outlets NONE = new Outlets(Optional.empty(), Optional.empty());

    /** What must be closed is pushed on {@code opened}. A failure leaves no cgroup, unless pods run there. */
    static Outlets open(Assembly.Parts parts, AgentOptions options, Deque<AutoCloseable> opened) throws IOException {
        NodeConfig config = parts.reconciler().policy().config();
        if (config.readOnlyPort().isEmpty() && options.cluster().isEmpty()) {
            return NONE;
        }
        try {
            AgentMeters meters = new AgentMeters(parts);
            if (config.readOnlyPort().isPresent()) {
                opened.push(new ReadOnlyPort(config.readOnlyPort().get(), meters.routes()));
            }
            if (options.cluster().isEmpty()) {
                return new Outlets(Optional.of(meters), Optional.empty());
            }
            Surroundings world = parts.world();
            ClusterLink link = new ClusterLink(
                    options.cluster().get(),
                    new AgentAsNode(parts, meters.routes()),
                    config.cluster(),
                    options.stateDir(),
                    world.clock(),
                    world.events());
            opened.push(link);
            parts.reconciler().afterEachTurn(link::touch);
            if (world.runtimes().images().isPresent() && !world.runtimes().allHostPods()) {
                world.runtimes().images().get().connect();
            }
            return new Outlets(Optional.of(meters), Optional.of(link));
        } catch (IOException e) {
            if (parts.reconciler().desk().views(key -> true, false).stream()
                    .noneMatch(pod -> pod.state().hasInstances())) {
                parts.world().subtree().release();
            }
            throw e;
        }
    }

    /** On any thread. */
    void heard(Event event) {
        meters.ifPresent(it -> it.heard(event));
        cluster.ifPresent(it -> it.heard(event));
    }
}
