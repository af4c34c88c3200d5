package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.managers.volume.PodVolumes;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The parts of a pod that only a container runtime acts on, and that are therefore read from its document. */
final class PodFields {
    static final List<String> BANDWIDTH = List.of("kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth");
    static final List<String> CONTAINER_LISTS = List.of("initContainers", "containers");

    private PodFields() {}

    static Stream<JsonNode> containers(JsonNode spec) {
        return CONTAINER_LISTS.stream().flatMap(list -> spec.path(list).valueStream());
    }

    static JsonNode jsonOf(Pod pod, String container) {
        return containers(pod.document().path("spec"))
                .filter(it -> it.path("name").asText().equals(container))
                .findFirst()
                .orElseThrow();
    }

    /** As with the kubelet, a volume that no container mounts is not set up. */
    static List<Volume> mounted(Pod pod) {
        Set<String> names = containers(pod.document().path("spec"))
                .flatMap(it -> it.path("volumeMounts").findValuesAsText("name").stream())
                .collect(Collectors.toSet());
        return pod.spec().volumes().stream()
                .filter(volume -> names.contains(volume.name()) && !PodVolumes.isLeftOut(pod, volume))
                .toList();
    }

    static boolean isPrivileged(JsonNode spec) {
        return containers(spec)
                .anyMatch(it -> it.at("/securityContext/privileged").asBoolean());
    }

    static boolean hasOwnUsers(Pod pod) {
        return !pod.document().at("/spec/hostUsers").asBoolean(true);
    }

    static boolean hasStrictGroups(JsonNode spec) {
        return spec.at("/securityContext/supplementalGroupsPolicy").asText().equals("Strict");
    }

    /** The ports that are to be forwarded from the machine. */
    static List<JsonNode> hostPorts(JsonNode spec) {
        return containers(spec)
                .flatMap(it -> it.path("ports").valueStream())
                .filter(port -> port.path("hostPort").asInt() > 0)
                .toList();
    }
}
