package io.cglet.agent.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** The pods in cglet's state folders. Unlike the agent, it sets no damaged file aside. */
final class PodRecords {
    private static final Set<String> NOT_NAMES =
            Set.of("spec", "allocation", "conditions", "labels", "annotations", "lastExit", "exitBefore", "instance");

    private final Disk disk;
    private final CgroupReader cgroups;
    private final Runtimes runtimes;
    private final Set<Path> folders = new LinkedHashSet<>();
    private final Set<String> searched = new HashSet<>();

    PodRecords(Disk disk, CgroupReader cgroups, Runtimes runtimes, StateDir own) {
        this.disk = disk;
        this.cgroups = cgroups;
        this.runtimes = runtimes;
        folders.add(own.path());
        folders.add(disk.file(StateDir.system().path().toString()).toPath());
    }

    void forget() {
        searched.clear();
    }

    /** The state folder that holds a pod. Those of other agents are found through their shims or sandboxes. */
    Optional<StateDir> folderOf(String uid, CgroupPath pod) {
        return amongKnown(uid)
                .or(() -> folderOfShims(pod).flatMap(found -> withFolder(found, uid)))
                .or(() -> folderOfSandbox(pod).flatMap(found -> withFolder(found, uid)));
    }

    private Optional<StateDir> withFolder(String found, String uid) {
        File folder = disk.file(found);
        return folder.isDirectory() && folders.add(folder.toPath()) ? amongKnown(uid) : Optional.empty();
    }

    /** A shim is told where its files go: FOLDER/containers/UID/NAME/ATTEMPT. */
    private Optional<String> folderOfShims(CgroupPath pod) {
        CgroupPath above =
                pod.parent().name().equals("pods") ? pod.parent() : pod.parent().parent();
        CgroupPath shims = above.parent().child("shims");
        if (!searched.add(shims.toString())) {
            return Optional.empty();
        }
        return cgroups.processes(shims).stream()
                .flatMap(pid -> cgroups.processReader().variable(pid, "CGLET_FILES").stream())
                .map(files -> files.replaceFirst("/containers(/[^/]+){3}$", ""))
                .findFirst();
    }

    /** The runtime is told where a sandbox's logs go: to a folder that names FOLDER, or to FOLDER/sandboxes/UID/containers. */
    private Optional<String> folderOfSandbox(CgroupPath pod) {
        if (!searched.add(pod.toString())) {
            return Optional.empty();
        }
        return cgroups.children(pod).stream()
                .flatMap(child -> CgroupNames.containerId(child.name()).flatMap(runtimes::logFolder).stream())
                .map(logs -> disk.bytes(disk.file(logs + "/" + StateDir.POINTER))
                        .map(path -> new String(path, UTF_8))
                        .orElse(logs.replaceFirst("/sandboxes/[^/]+/containers$", "")))
                .findFirst();
    }

    private Optional<StateDir> amongKnown(String uid) {
        for (Path folder : folders) {
            StateDir state = new StateDir(folder);
            if (fileOf(state, uid).exists()) {
                return Optional.of(state);
            }
        }
        return Optional.empty();
    }

    private static File fileOf(StateDir state, String uid) {
        return new File(state.podStates().toFile(), uid.concat(".json"));
    }

    static List<String> uids(StateDir state) {
        return Arrays.stream(
                        Objects.requireNonNullElse(state.podStates().toFile().list(), new String[0]))
                .filter(name -> name.endsWith(".json"))
                .map(name -> name.substring(0, name.length() - ".json".length()))
                .sorted()
                .toList();
    }

    /** Names and counts come from the bare tree: binding every pod of a full node would double the cost of a view. */
    private JsonNode outline(StateDir state, String uid) {
        return disk.json(fileOf(state, uid), NOT_NAMES).path("data").path("pod");
    }

    Optional<NamespacedName> key(StateDir state, String uid) {
        // "wish" is the stored name of PodState.desired.
        JsonNode metadata =
                outline(state, uid).path("wish").path("desired").path("pod").path("metadata");
        return JsonTrees.text(metadata.path("name"))
                .map(name -> new NamespacedName(metadata.path("namespace").asText(ObjectMeta.DEFAULT_NAMESPACE), name));
    }

    /** The container whose runtime gave its cgroup this name. */
    Optional<String> containerIn(StateDir state, String uid, String cgroupName) {
        return outline(state, uid).path("containers").properties().stream()
                .filter(container ->
                        container.getValue().findValuesAsText("cgroupName").contains(cgroupName))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    /** Without a container, the sum over the pod's. */
    int restarts(StateDir state, String uid, Optional<String> container) {
        JsonNode containers = outline(state, uid).path("containers");
        int sum = 0;
        for (JsonNode one : container.isPresent() ? List.of(containers.path(container.get())) : containers) {
            sum += Math.max(0, one.path("starts").asInt() - 1);
        }
        return sum;
    }

    Optional<PodCheckpoints.Stored> stored(StateDir state, String uid) {
        return disk.parsed(fileOf(state, uid), "stored", Bound.class, content -> new Bound(bind(content)))
                .flatMap(Bound::pod);
    }

    private record Bound(Optional<PodCheckpoints.Stored> pod) {}

    private static Optional<PodCheckpoints.Stored> bind(byte[] content) {
        JsonNode data = JsonTrees.parse(content, Set.of()).path("data");
        try {
            return data.isObject()
                    ? Optional.of(Json.MAPPER
                            .readerFor(PodCheckpoints.Stored.class)
                            .with(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
                            .readValue(data))
                    : Optional.empty();
        } catch (IOException damaged) {
            return Optional.empty();
        }
    }

    /** Whether the folder's last agent ran with --simulate. */
    boolean isSimulated(StateDir state) {
        File record = state.agentRecord().toFile();
        return record.exists()
                && disk.json(record, Set.of()).path("data").path("simulated").asBoolean();
    }
}
