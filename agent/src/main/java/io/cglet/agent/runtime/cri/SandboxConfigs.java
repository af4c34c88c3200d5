package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.PodContext;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.util.OptionalLong;

/** A pod as CRI's description of a sandbox. */
record SandboxConfigs(PodContext context, StateDir stateDir, ImageConfig settings, OptionalLong userRange) {
    Cri.SandboxConfig of(int attempt) throws IOException {
        Pod pod = context.pod();
        JsonNode spec = pod.document().path("spec");
        PodNames names = new PodNames(pod, settings.dns());
        Cri.SandboxConfig.Builder config = Cri.SandboxConfig.newBuilder()
                .setMetadata(Cri.SandboxConfig.Metadata.newBuilder()
                        .setName(pod.key().name())
                        .setNamespace(pod.key().namespace())
                        .setUid(context.uid())
                        .setAttempt(attempt))
                .setHostname(names.hostName())
                .setDns(names.resolver())
                .setLogFolder(CriFiles.containers(stateDir, context.uid()).toString())
                .putAllLabels(pod.metadata().labels())
                .putAllLabels(Labels.of(context, stateDir))
                .putAllAnnotations(pod.metadata().annotations())
                .setLinux(Cri.SandboxConfig.Linux.newBuilder()
                        .setCgroupParent(context.cgroup().toString())
                        .setSecurity(new SecurityContexts(pod, stateDir, settings, userRange).ofSandbox())
                        .putAllSysctls(Sysctls.of(spec)));
        PodFields.hostPorts(spec)
                .forEach(port -> config.addPorts(Cri.SandboxConfig.Port.newBuilder()
                        .setProtocol(
                                switch (port.path("protocol").asText()) {
                                    case "UDP" -> Cri.SandboxConfig.Port.Protocol.UDP;
                                    case "SCTP" -> Cri.SandboxConfig.Port.Protocol.SCTP;
                                    default -> Cri.SandboxConfig.Port.Protocol.TCP;
                                })
                        .setContainerPort(port.path("containerPort").asInt())
                        .setHostPort(port.path("hostPort").asInt())
                        .setHostIp(port.path("hostIP").asText())));
        return config.build();
    }
}
