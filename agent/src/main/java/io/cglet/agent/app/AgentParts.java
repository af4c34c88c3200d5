package io.cglet.agent.app;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.app.policies.PolicyService;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.report.history.Records;
import io.cglet.agent.report.status.DeviceJson;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.source.file.LocalSource;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.io.IOException;

/** The parts that an {@link Agent} drives. */
record AgentParts(
        Machine machine,
        CgroupReader cgroups,
        Dependencies deps,
        EventLoop loop,
        Reconciler reconciler,
        LocalSource source,
        ClaimManager claims,
        VolumeManager volumes,
        Plugins plugins,
        ManifestReader reader,
        ConfigFile configFile,
        Records records,
        PolicyService policies,
        boolean simulated) {

    /** With the addresses that it has now. */
    PodJson.Node identity() {
        NodePolicy policy = reconciler.policy();
        return new PodJson.Node(policy.name(), policy.address(), policy.secondAddress(), simulated);
    }

    /** As a core/v1 Node. Waits for the loop. */
    ObjectNode describeNode() throws IOException {
        PodQueries queries = reconciler.queries();
        PodJson.Node node = identity();
        return loop.ask(() -> DeviceJson.addedTo(
                NodeJson.of(
                        node,
                        machine,
                        queries.admitHandlers(),
                        queries.pressure(),
                        reconciler.policy().capacity(),
                        deps.subtree(),
                        queries.views(key -> true, false),
                        deps.runtimes().status(),
                        reconciler.startedAt()),
                queries.devices()));
    }
}
