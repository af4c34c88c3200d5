package io.cglet.agent.inspect;

import io.cglet.agent.model.api.NamespacedName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;

/** The names in a kubelet's log folders, which are the same under every runtime. No log is opened. */
final class KubeletLogs {
    private static final String PODS = "/var/log/pods";
    private static final String CONTAINERS = "/var/log/containers";
    private static final String SUFFIX = ".log";
    private static final int ID_LENGTH = 64;

    private final Disk disk;
    private final Map<String, NamespacedName> podsByUid = new HashMap<>();
    private final Map<String, String> containersById = new HashMap<>();

    KubeletLogs(Disk disk) {
        this.disk = disk;
        // NAMESPACE_POD_UID
        for (String folder : disk.list(PODS)) {
            String[] parts = folder.split("_", -1);
            if (parts.length == 3) {
                podsByUid.put(parts[2], new NamespacedName(parts[0], parts[1]));
            }
        }
        // POD_NAMESPACE_CONTAINER-ID.log
        for (String link : disk.list(CONTAINERS)) {
            int id = link.length() - SUFFIX.length() - ID_LENGTH;
            int name = link.lastIndexOf('_') + 1;
            if (link.endsWith(SUFFIX) && name > 0 && name < id && link.charAt(id - 1) == '-') {
                containersById.put(link.substring(id, id + ID_LENGTH), link.substring(name, id - 1));
            }
        }
    }

    Optional<NamespacedName> pod(String uid) {
        return Optional.ofNullable(podsByUid.get(uid));
    }

    Optional<String> container(String id) {
        return Optional.ofNullable(containersById.get(id));
    }

    /** The ids of a pod's runs, past and present, by container. */
    Map<String, List<String>> runs(NamespacedName pod) {
        Map<String, List<String>> runs = new TreeMap<>();
        String prefix = pod.name() + "_" + pod.namespace() + "_";
        for (String link : disk.list(CONTAINERS)) {
            int end = link.length() - SUFFIX.length();
            String id = link.startsWith(prefix) && end > ID_LENGTH ? link.substring(end - ID_LENGTH, end) : "";
            container(id)
                    .ifPresent(name -> runs.computeIfAbsent(name, none -> new ArrayList<>())
                            .add(id));
        }
        return runs;
    }

    /** Each run's log is named after the restart count. Without a container, the sum over the pod's. */
    OptionalInt restarts(String uid, Optional<String> container) {
        NamespacedName key = podsByUid.get(uid);
        if (key == null) {
            return OptionalInt.empty();
        }
        String folder = PODS + "/" + key.namespace() + "_" + key.name() + "_" + uid;
        int sum = 0;
        for (String name : container.map(List::of).orElseGet(() -> disk.list(folder))) {
            sum += disk.list(folder + "/" + name).stream()
                    .filter(log -> log.matches("\\d{1,9}\\.log"))
                    .mapToInt(log -> Integer.parseInt(log.substring(0, log.indexOf('.'))))
                    .max()
                    .orElse(0);
        }
        return OptionalInt.of(sum);
    }
}
