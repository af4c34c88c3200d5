package io.cglet.agent.runtime.host;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodDns;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.runtime.PodSupport;
import io.cglet.agent.runtime.Support;
import io.cglet.cgroupfs.linux.Identity;
import java.util.List;

/** Which of a pod's fields a plain process can honour. */
final class HostSupport {
    private static final String NO_ISOLATION =
            "the host runtime limits resources, mounts volumes, and isolates nothing else";

    private final Pod pod;
    private final Identity agent;
    private final PodSupport findings;

    private HostSupport(Pod pod, Identity agent) {
        this.pod = pod;
        this.agent = agent;
        this.findings = new PodSupport(pod);
    }

    static Support of(Pod pod, Identity agent) {
        HostSupport check = new HostSupport(pod, agent);
        check.checkPod();
        check.checkHostName();
        check.findings.refuseAll(MountSupport.refusals(pod, agent));
        check.findings.forEachContainer(check::checkContainer);
        return check.findings.result();
    }

    private void checkPod() {
        PodSpec spec = pod.spec();
        if (!spec.namespaces().hostUsers()) {
            findings.refuse("spec.hostUsers", NO_ISOLATION);
        }
        if (spec.runtimeClassName().isPresent() && !spec.asksForHostRuntime()) {
            findings.refuse(
                    "spec.runtimeClassName",
                    "a host pod gets no handler of a container runtime; remove it, or set it to host");
        }
        PodAnnotations.BANDWIDTH.stream()
                .filter(pod.metadata().annotations()::containsKey)
                .forEach(key -> findings.refuse(key, "a host pod has no interface of its own to limit"));
        checkConfinement("spec.securityContext", findings.spec().path("securityContext"));
        if (!agent.isRoot() && Credentials.extraGroups(spec).stream().anyMatch(group -> group != agent.gid())) {
            findings.refuse(
                    "spec.securityContext.supplementalGroups or fsGroup",
                    "only an agent that is root can change groups");
        }
    }

    /**
     * A kubelet leaves the machine's name under hostNetwork too. With a subdomain, the field still names the pod to others,
     * and a controller only repeats the pod's name, which HOSTNAME has.
     */
    private void checkHostName() {
        PodDns dns = pod.spec().dns();
        String cause = "a host pod has the machine's host name";
        if (dns.subdomain().isEmpty()
                && dns.hostname()
                        .filter(name -> !pod.key().name().startsWith(name))
                        .isPresent()) {
            findings.notice("spec.hostname", cause);
        }
        if (dns.hostnameOverride().isPresent()) {
            findings.notice("spec.hostnameOverride", cause);
        }
        if (dns.setHostnameAsFqdn()) {
            findings.notice("spec.setHostnameAsFQDN", cause);
        }
    }

    private void checkContainer(String path, JsonNode json) {
        Container container = pod.spec().container(json.path("name").asText()).orElseThrow();
        if (container.command().isEmpty()) {
            findings.refuse(
                    path + ".command", "the host runtime has no image to take an entry point from; add a command");
        }
        if (container.stdin()) {
            findings.refuse(path + ".stdin", "the standard input of a host container is /dev/null; remove it");
        }
        if (container.tty()) {
            findings.refuse(path + ".tty", "a host container has no terminal; remove it");
        }
        for (int i = 0; i < container.ports().size(); i++) {
            Container.Port port = container.ports().get(i);
            if (port.hostPort() != 0 && port.hostPort() != port.containerPort()) {
                findings.refuse(
                        path + ".ports[" + i + "].hostPort",
                        "a host pod listens on the machine's own ports, as with hostNetwork; make it equal to containerPort");
            }
        }
        String appArmor = PodAnnotations.APPARMOR + container.name();
        if (!pod.metadata().annotations().getOrDefault(appArmor, "unconfined").equals("unconfined")) {
            findings.refuse(appArmor, NO_ISOLATION);
        }
        checkConfinement(path + ".securityContext", json.path("securityContext"));
        checkUser(path + ".securityContext", container);
        findings.refuseAll(MountSupport.refusals(pod, path, container));
    }

    private void checkConfinement(String path, JsonNode context) {
        for (String field : List.of("seLinuxOptions", "sysctls")) {
            if (Support.asksForSomething(context.path(field))) {
                findings.refuse(path + "." + field, NO_ISOLATION);
            }
        }
        for (String profile : List.of("seccompProfile", "appArmorProfile")) {
            if (!context.path(profile).path("type").asText("Unconfined").equals("Unconfined")) {
                findings.refuse(path + "." + profile, NO_ISOLATION);
            }
        }
    }

    private void checkUser(String path, Container container) {
        PodSpec spec = pod.spec();
        long uid = Credentials.uidOf(spec, container, agent);
        boolean otherUser = uid != agent.uid();
        boolean otherGroup = Credentials.askedGid(spec, container).orElse(agent.gid()) != agent.gid();
        boolean mustNotBeRoot =
                spec.securityContext().effectiveFor(container).runAsNonRoot().orElse(false);
        if (mustNotBeRoot && uid == 0) {
            findings.refuse(path + ".runAsNonRoot", "the container would run as root; set runAsUser");
        }
        if (!agent.isRoot() && (otherUser || otherGroup)) {
            findings.refuse(
                    path + (otherUser ? ".runAsUser" : ".runAsGroup"),
                    "only an agent that is root can change it, and this one is " + agent.uid() + ":" + agent.gid());
        }
    }
}
