package io.cglet.agent.inspect;

import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.agent.inspect.CgroupIdentity.Manager;
import io.cglet.agent.inspect.CgroupIdentity.PodRef;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.CgroupPath;
import java.util.Optional;

/** Tells what a cgroup is from what its parent is, by the names that cglet, kubelets, runtimes and systemd give. */
record CgroupClassifier(Inventory inventory, PodRecords records, Runtimes runtimes) {
    CgroupIdentity within(CgroupIdentity parent, CgroupPath path) {
        String name = path.name();
        if (parent.kind() == Kind.PODS || parent.kind() == Kind.TIER) {
            Optional<CgroupIdentity> found = tierOrPod(parent, path);
            if (found.isPresent()) {
                return found.get();
            }
        }
        if (CgroupNames.isCgletSlice(name)
                || (name.equals("pods") && CgroupNames.isCgletTop(parent.path().name()))) {
            return CgroupIdentity.plain(path, Kind.PODS, Manager.CGLET, name);
        }
        if (CgroupNames.ownPart(name).equals("kubepods")) {
            return CgroupIdentity.plain(path, Kind.PODS, Manager.KUBELET, name);
        }
        if (parent.kind() == Kind.POD) {
            return inPod(parent, path);
        }
        CgroupPath named =
                name.equals(CgroupNames.CRUN_LEAF) && parent.container().isEmpty() ? parent.path() : path;
        Optional<CgroupIdentity> container = CgroupNames.containerId(named.name())
                .filter(id -> inventory.limited(named).equals(path))
                .flatMap(id -> standalone(path, named, id));
        if (container.isPresent()) {
            return container.get();
        }
        if (parent.container().isPresent() || parent.pod().isPresent()) {
            return new CgroupIdentity(
                    path, Kind.OTHER, parent.manager(), name, parent.pod(), parent.container(), parent.containerId());
        }
        if (CgroupNames.isSlice(name) || CgroupNames.isUnit(name)) {
            Kind kind = CgroupNames.isSlice(name) ? Kind.SLICE : Kind.UNIT;
            return CgroupIdentity.plain(path, kind, Manager.SYSTEMD, CgroupNames.unescaped(name));
        }
        return CgroupIdentity.plain(path, Kind.OTHER, Manager.UNKNOWN, name);
    }

    private Optional<CgroupIdentity> tierOrPod(CgroupIdentity parent, CgroupPath path) {
        if (parent.kind() == Kind.PODS && CgroupNames.tier(path.name()).isPresent()) {
            return Optional.of(
                    CgroupIdentity.plain(path, Kind.TIER, parent.manager(), CgroupNames.ownPart(path.name())));
        }
        return CgroupNames.podUid(path.name()).map(uid -> {
            Optional<NamespacedName> key = parent.manager() == Manager.CGLET
                    ? records.folderOf(uid, path).flatMap(folder -> records.key(folder, uid))
                    : inventory.logs().pod(uid).or(() -> keyInBundles(path));
            QosClass qos = CgroupNames.tier(parent.path().name()).orElse(QosClass.GUARANTEED);
            return CgroupIdentity.ofPod(new PodRef(key, uid, qos, path), parent.manager());
        });
    }

    /** For a kubelet whose podLogsDir is elsewhere. */
    private Optional<NamespacedName> keyInBundles(CgroupPath pod) {
        return inventory.cgroups().children(pod).stream()
                .flatMap(child ->
                        CgroupNames.containerId(child.name())
                                .flatMap(runtimes::cri)
                                .flatMap(ContainerRecord::pod)
                                .stream())
                .findFirst();
    }

    private CgroupIdentity inPod(CgroupIdentity pod, CgroupPath path) {
        Optional<String> id = CgroupNames.containerId(path.name());
        if (id.isEmpty()) {
            return pod.manager() == Manager.CGLET
                    ? pod.child(path, Kind.CONTAINER, CgroupLayout.ownName(path), id)
                    : pod.child(path, Kind.OTHER, CgroupNames.unescaped(path.name()), id);
        }
        Optional<String> logged = inventory
                .logs()
                .container(id.get())
                .or(() -> pod.pod()
                        .flatMap(it -> inventory
                                .folderOf(pod)
                                .flatMap(folder -> records.containerIn(folder, it.uid(), path.name()))));
        Optional<ContainerRecord> record = logged.isPresent()
                ? Optional.empty()
                : runtimes.cri(id.get()).or(() -> runtimes.docker(id.get(), path));
        if (record.isPresent() && record.get().sandbox()) {
            return pod.child(path, Kind.SANDBOX, "(sandbox)", id);
        }
        String name = logged.or(() -> record.flatMap(ContainerRecord::name)).orElse(CgroupNames.shortId(id.get()));
        return pod.child(path, Kind.CONTAINER, name, id);
    }

    private Optional<CgroupIdentity> standalone(CgroupPath path, CgroupPath named, String id) {
        Manager manager;
        if (named.name().startsWith("libpod-")) {
            manager = Manager.PODMAN;
        } else if (named.name().startsWith("docker-")
                || named.parent().name().equals("docker")
                || runtimes.docker(id, path).isPresent()) {
            manager = Manager.DOCKER;
        } else {
            return Optional.empty();
        }
        String name = inventory
                .recordOf(manager, id, path)
                .flatMap(ContainerRecord::name)
                .orElse(CgroupNames.shortId(id));
        return Optional.of(new CgroupIdentity(
                path, Kind.CONTAINER, manager, name, Optional.empty(), Optional.of(name), Optional.of(id)));
    }
}
