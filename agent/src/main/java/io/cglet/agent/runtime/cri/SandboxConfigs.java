package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.PodContext;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalLong;

/** A pod as CRI's description of a sandbox. */
record SandboxConfigs(
        PodContext context, StateDir stateDir, ImageConfig settings, Path logFolder, OptionalLong userRange) {
    Cri.PodSandboxConfig of(int attempt) throws IOException {
        Pod pod = context.pod();

        PodNames names = new PodNames(context);
        Cri.PodSandboxConfig.Builder config = Cri.PodSandboxConfig.newBuilder()
                .setMetadata(Cri.PodSandboxMetadata.newBuilder()
                        .setName(pod.key().name())
                        .setNamespace(pod.key().namespace())
                        .setUid(context.uid())
                        .setAttempt(attempt))
                .setHostname(names.hostName())
                .setDns(names.resolver())
                .setLogFolder(logFolder.toString())
                .putAllLabels(pod.metadata().labels())
                .putAllLabels(Labels.of(context, stateDir))
                .putAllAnnotations(pod.metadata().annotations())
                .setLinux(Cri.LinuxPodSandboxConfig.newBuilder()
                        .setCgroupParent(context.cgroup().toString())
                        .setSecurity(new SecurityContexts(pod, stateDir, settings, userRange).ofSandbox())
                        .putAllSysctls(Sysctls.of(pod.spec())));
        pod.spec()
                .forwardedPorts()
                .forEach(port -> config.addPorts(Cri.PortMapping.newBuilder()
                        .setProtocol(
                                switch (port.protocol()) {
                                    case "UDP" -> Cri.Protocol.UDP;
                                    case "SCTP" -> Cri.Protocol.SCTP;
                                    default -> Cri.Protocol.TCP;
                                })
                        .setContainerPort(port.containerPort())
                        .setHostPort(port.hostPort())
                        .setHostIp(port.hostIp())));
        return config.build();
    }
}
