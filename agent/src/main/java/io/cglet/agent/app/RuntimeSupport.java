package io.cglet.agent.app;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.cri.CriSupport;
import io.cglet.agent.runtime.host.HostRuntime;
import java.util.List;

/** What the runtime that a pod would get cannot honour, for {@code cglet plan}, which has no agent to ask. */
public final class RuntimeSupport {
    private RuntimeSupport() {}

    /** As for an agent that is root. */
    public static List<String> refusals(Pod pod, NodeConfig config, boolean allHostPods) {
        return (allHostPods || pod.spec().asksForHostRuntime()
                        ? HostRuntime.supportAsRoot(pod)
                        : CriSupport.of(pod, config.images()))
                .refusals();
    }
}
