package io.cglet.agent.runtime;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.environment.Environment;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.util.List;

/**
 * A pod, and what its sandbox and volumes are made from.
 *
 * @param handler the runtime's handler that its RuntimeClass names; empty for the default
 * @param runsEarlierVersion whether a container that an edit replaces is still there, and may use volumes that the pod
 *     no longer has
 */
public record PodContext(
        String uid,
        Pod pod,
        String handler,
        CgroupPath cgroup,
        Limit memoryBytes,
        ConfigObjects objects,
        DeclaredStorage storage,
        ServiceNames services,
        ImageConfig.Dns dns,
        NodeFacts node,
        boolean runsEarlierVersion) {
    public Environment environment(List<String> addresses) {
        return new Environment(pod, uid, objects, node, addresses);
    }
}
