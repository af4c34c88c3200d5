package io.cglet.agent.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.cgroupfs.CgroupPath;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** The records of containerd, CRI-O, Docker and Podman, in their usual places. */
final class Runtimes {
    private static final List<String> CRI_BUNDLES = List.of(
            "/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
            "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
            "/run/k0s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
            "/var/snap/microk8s/common/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
            "/run/containers/storage/overlay-containers/ID/userdata/config.json");

    private static final List<String> CONTAINERD_ROOTS = List.of(
            "/var/lib/containerd",
            "/var/lib/rancher/k3s/agent/containerd",
            "/var/lib/rancher/rke2/agent/containerd",
            "/var/lib/k0s/containerd",
            "/var/snap/microk8s/common/var/lib/containerd");

    /** The bulk of a record, and its environment, which may hold secrets. */
    private static final Set<String> UNWANTED =
            Set.of("process", "mounts", "hooks", "seccomp", "devices", "Env", "NetworkSettings", "MountPoints");

    private static final List<String> PODMAN_INDEXES = List.of("containers.json", "volatile-containers.json");

    private final Disk disk;
    private final Map<String, Map<String, JsonNode>> podmanStores = new HashMap<>();

    Runtimes(Disk disk) {
        this.disk = disk;
    }

    void forget() {
        podmanStores.clear();
    }

    /** A container or sandbox of a kubelet. */
    Optional<ContainerRecord> cri(String id) {
        return bundle(id).map(Runtimes::ofBundle);
    }

    /** Where containerd was told to put the logs of a sandbox's containers. */
    Optional<String> logFolder(String sandboxId) {
        return bundle(sandboxId)
                .flatMap(it -> JsonTrees.text(it.path("annotations").path("io.kubernetes.cri.sandbox-log-directory")));
    }

    private Optional<JsonNode> bundle(String id) {
        for (String pattern : CRI_BUNDLES) {
            File file = disk.file(pattern.replace("ID", id));
            JsonNode bundle = file.exists() ? disk.json(file, UNWANTED) : null;
            if (bundle != null && bundle.isObject()) {
                return Optional.of(bundle);
            }
        }
        return Optional.empty();
    }

    /** containerd's status of a kubelet's container, which outlasts the run and follows a resize. */
    JsonNode criStatus(String id) {
        return CONTAINERD_ROOTS.stream()
                .map(root -> disk.json(
                        disk.file(root + "/io.containerd.grpc.v1.cri/containers/" + id + "/status"), Set.of()))
                .filter(JsonNode::isObject)
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    /** What the kubelet last asked of the runtime for a container. */
    Optional<RuntimeResources> criResources(String id) {
        JsonNode latest = criStatus(id).path("Resources").path("linux");
        if (latest.has("cpu_shares")) {
            return Optional.of(new RuntimeResources(
                    latest.path("cpu_shares").asLong(),
                    latest.path("cpu_quota").asLong(),
                    latest.path("cpu_period").asLong(),
                    latest.path("memory_limit_in_bytes").asLong()));
        }
        return bundle(id)
                .map(it -> it.path("linux").path("resources"))
                .filter(JsonNode::isObject)
                .map(oci -> new RuntimeResources(
                        oci.path("cpu").path("shares").asLong(),
                        oci.path("cpu").path("quota").asLong(),
                        oci.path("cpu").path("period").asLong(),
                        oci.path("memory").path("limit").asLong()));
    }

    /** containerd's annotation comes first, then CRI-O's. */
    private static ContainerRecord ofBundle(JsonNode bundle) {
        JsonNode notes = bundle.path("annotations");
        Optional<String> pod = either(notes, "cri.sandbox-name", "pod.name");
        Optional<String> namespace = either(notes, "cri.sandbox-namespace", "pod.namespace");
        return new ContainerRecord(
                either(notes, "cri.container-name", "container.name"),
                pod.flatMap(name -> namespace.map(space -> new NamespacedName(space, name))),
                either(notes, "cri.container-type", "cri-o.ContainerType").equals(Optional.of("sandbox")),
                either(notes, "cri.image-name", "cri-o.ImageName"),
                OptionalInt.empty());
    }

    private static Optional<String> either(JsonNode notes, String first, String second) {
        return JsonTrees.text(notes.path("io.kubernetes.".concat(first)))
                .or(() -> JsonTrees.text(notes.path("io.kubernetes.".concat(second))));
    }

    Optional<ContainerRecord> docker(String id, CgroupPath cgroup) {
        String data = homeOfOwner(cgroup)
                .map(home -> home + "/.local/share/docker")
                .or(() -> JsonTrees.text(disk.json(disk.file("/etc/docker/daemon.json"), Set.of())
                        .path("data-root")))
                .orElse("/var/lib/docker");
        JsonNode config = disk.json(disk.file(data + "/containers/" + id + "/config.v2.json"), UNWANTED);
        return JsonTrees.text(config.path("Name"))
                .map(name -> new ContainerRecord(
                        Optional.of(name.startsWith("/") ? name.substring(1) : name),
                        Optional.empty(),
                        config.path("Config")
                                .path("Labels")
                                .path("io.kubernetes.docker.type")
                                .asText()
                                .equals("podsandbox"),
                        JsonTrees.text(config.path("Config").path("Image")),
                        OptionalInt.of(config.path("RestartCount").asInt())));
    }

    Optional<ContainerRecord> podman(String id, CgroupPath cgroup) {
        String store =
                homeOfOwner(cgroup).map(home -> home + "/.local/share").orElse("/var/lib") + "/containers/storage";
        return Optional.ofNullable(
                        podmanStores.computeIfAbsent(store, this::podmanIndex).get(id))
                .map(entry -> {
                    JsonNode metadata =
                            JsonTrees.parse(entry.path("metadata").asText().getBytes(StandardCharsets.UTF_8), Set.of());
                    return new ContainerRecord(
                            JsonTrees.text(entry.path("names").path(0)),
                            Optional.empty(),
                            false,
                            JsonTrees.text(metadata.path("image-name")),
                            OptionalInt.empty());
                });
    }

    /** Each storage driver has a folder, such as overlay-containers. */
    private Map<String, JsonNode> podmanIndex(String store) {
        Map<String, JsonNode> byId = new HashMap<>();
        for (String folder : disk.list(store)) {
            for (String index : folder.endsWith("-containers") ? PODMAN_INDEXES : List.<String>of()) {
                for (JsonNode entry : disk.json(disk.file(store + "/" + folder + "/" + index), Set.of())) {
                    byId.put(entry.path("id").asText(), entry);
                }
            }
        }
        return byId;
    }

    /** A rootless container runs under its user's manager, and is recorded in that user's home. */
    private Optional<String> homeOfOwner(CgroupPath cgroup) {
        for (String name : cgroup.names()) {
            if (name.startsWith("user@") && name.endsWith(".service") && !name.equals("user@0.service")) {
                String uid = name.substring("user@".length(), name.length() - ".service".length());
                return disk.bytes(disk.file("/etc/passwd")).stream()
                        .flatMap(users -> new String(users, StandardCharsets.UTF_8).lines())
                        .map(user -> user.split(":", -1))
                        .filter(fields -> fields.length > 5 && fields[2].equals(uid))
                        .map(fields -> fields[5])
                        .findFirst();
            }
        }
        return Optional.empty();
    }
}
