package io.cglet.agent.inspect;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.inspect.Occupant.Kind;
import io.cglet.agent.inspect.Occupant.Manager;
import io.cglet.agent.inspect.Occupant.PodRef;
import io.cglet.agent.reconcile.Layout;
import io.cglet.agent.resources.QosClass;
import io.cglet.agent.state.PodStore;
import io.cglet.agent.state.StateDir;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Says what each cgroup is, from its path and from what agents and runtimes keep on disk. It asks no daemon and writes
 * nothing. Where a record cannot be read, as by an ordinary user, an id stands in for the name.
 *
 * <p>Answers are kept until {@link #refresh}. For one thread at a time.
 */
public final class Inventory {
    private final CgroupReader cgroups;
    private final StateDir stateDir;
    private final Disk disk;
    private final PodRecords records;
    private final Runtimes runtimes;
    private final Map<String, Occupant> known = new HashMap<>();
    private @Nullable KubeletLogs logs;
    private @Nullable StaticPods staticPods;

    /** Looks for other programs' files below {@code root}, and for cglet's pods in {@code stateDir} first. */
    public Inventory(CgroupReader cgroups, Path root, StateDir stateDir) {
        this.cgroups = cgroups;
        this.stateDir = stateDir;
        this.disk = new Disk(root);
        this.records = new PodRecords(disk, cgroups, stateDir);
        this.runtimes = new Runtimes(disk);
    }

    public static Inventory ofThisMachine(StateDir stateDir) throws IOException {
        return new Inventory(CgroupReader.ofThisMachine(), Path.of("/"), stateDir);
    }

    public CgroupReader cgroups() {
        return cgroups;
    }

    /** Looks afresh from now on. A file that has not changed is not parsed again. */
    public void refresh() {
        known.clear();
        disk.forget();
        records.forget();
        runtimes.forget();
        logs = null;
        staticPods = null;
    }

    /** Every cgroup, parents first. */
    public List<Occupant> all() {
        return cgroups.subtree(cgroups.top()).stream().map(this::identify).toList();
    }

    /** The cgroup need not exist any more. */
    public Occupant identify(CgroupPath path) {
        String key = path.toString();
        Occupant found = known.get(key);
        if (found == null) {
            found = path.isRoot()
                    ? Occupant.plain(path, Kind.MACHINE, Manager.UNKNOWN, "/")
                    : within(identify(path.parent()), path);
            known.put(key, found);
        }
        return found;
    }

    /** The container, or else the pod, or else the cgroup that a process is in. */
    public Optional<Occupant> ofProcess(int pid) {
        return cgroups.cgroupOf(pid).map(this::identify).map(this::owner);
    }

    /** For a cgroup that a container made below itself, that container; any other as it is. */
    public Occupant owner(Occupant occupant) {
        return occupant.kind() == Kind.OTHER && occupant.container().isPresent()
                ? owner(identify(occupant.path().parent()))
                : occupant;
    }

    /**
     * What a user means by a path, a {@code pod}, {@code namespace/pod}, {@code namespace/pod/container}, a container's
     * name, a unit, a UID or the start of a container id. Only the best kind of match is given; more than one is
     * ambiguous.
     */
    public List<Occupant> find(String query, Optional<String> namespace) {
        return new Lookup(this, query, namespace).matches();
    }

    private Occupant within(Occupant parent, CgroupPath path) {
        String name = path.name();
        if (parent.kind() == Kind.PODS || parent.kind() == Kind.TIER) {
            Optional<Occupant> found = tierOrPod(parent, path);
            if (found.isPresent()) {
                return found.get();
            }
        }
        if (CgroupNames.isCgletSlice(name)
                || (name.equals("pods") && CgroupNames.isCgletTop(parent.path().name()))) {
            return Occupant.plain(path, Kind.PODS, Manager.CGLET, name);
        }
        if (CgroupNames.ownPart(name).equals("kubepods")) {
            return Occupant.plain(path, Kind.PODS, Manager.KUBELET, name);
        }
        if (parent.kind() == Kind.POD) {
            return inPod(parent, path);
        }
        CgroupPath named =
                name.equals(CgroupNames.CRUN_LEAF) && parent.container().isEmpty() ? parent.path() : path;
        Optional<Occupant> container = CgroupNames.containerId(named.name())
                .filter(id -> limited(named).equals(path))
                .flatMap(id -> standalone(path, named, id));
        if (container.isPresent()) {
            return container.get();
        }
        if (parent.container().isPresent() || parent.pod().isPresent()) {
            return new Occupant(
                    path, Kind.OTHER, parent.manager(), name, parent.pod(), parent.container(), parent.containerId());
        }
        if (CgroupNames.isSlice(name) || CgroupNames.isUnit(name)) {
            return Occupant.plain(
                    path,
                    CgroupNames.isSlice(name) ? Kind.SLICE : Kind.UNIT,
                    Manager.SYSTEMD,
                    CgroupNames.unescaped(name));
        }
        return Occupant.plain(path, Kind.OTHER, Manager.UNKNOWN, name);
    }

    private Optional<Occupant> tierOrPod(Occupant parent, CgroupPath path) {
        if (parent.kind() == Kind.PODS && CgroupNames.tier(path.name()).isPresent()) {
            return Optional.of(Occupant.plain(path, Kind.TIER, parent.manager(), CgroupNames.ownPart(path.name())));
        }
        return CgroupNames.podUid(path.name()).map(uid -> {
            Optional<PodKey> key = parent.manager() == Manager.CGLET
                    ? records.folderOf(uid, path).flatMap(folder -> records.key(folder, uid))
                    : logs().pod(uid).or(() -> keyInBundles(path));
            PodRef pod =
                    new PodRef(key, uid, CgroupNames.tier(parent.path().name()).orElse(QosClass.GUARANTEED), path);
            return new Occupant(
                    path, Kind.POD, parent.manager(), pod.name(), Optional.of(pod), Optional.empty(), Optional.empty());
        });
    }

    /** For a kubelet whose podLogsDir is elsewhere. */
    private Optional<PodKey> keyInBundles(CgroupPath pod) {
        return cgroups.children(pod).stream()
                .flatMap(child ->
                        CgroupNames.containerId(child.name())
                                .flatMap(runtimes::cri)
                                .flatMap(ContainerRecord::pod)
                                .stream())
                .findFirst();
    }

    private Occupant inPod(Occupant pod, CgroupPath path) {
        Optional<String> id = CgroupNames.containerId(path.name());
        if (id.isEmpty()) {
            boolean ours = pod.manager() == Manager.CGLET;
            String name = ours ? Layout.ownName(path) : CgroupNames.unescaped(path.name());
            return new Occupant(
                    path,
                    ours ? Kind.CONTAINER : Kind.OTHER,
                    pod.manager(),
                    name,
                    pod.pod(),
                    ours ? Optional.of(name) : Optional.empty(),
                    id);
        }
        Optional<String> logged = logs().container(id.get())
                .or(() -> pod.pod()
                        .flatMap(it ->
                                folderOf(pod).flatMap(folder -> records.containerIn(folder, it.uid(), path.name()))));
        Optional<ContainerRecord> record = logged.isPresent()
                ? Optional.empty()
                : runtimes.cri(id.get()).or(() -> runtimes.docker(id.get(), path));
        if (record.isPresent() && record.get().sandbox()) {
            return new Occupant(path, Kind.SANDBOX, pod.manager(), "(sandbox)", pod.pod(), Optional.empty(), id);
        }
        String name = logged.or(() -> record.flatMap(ContainerRecord::name)).orElse(CgroupNames.shortId(id.get()));
        return new Occupant(path, Kind.CONTAINER, pod.manager(), name, pod.pod(), Optional.of(name), id);
    }

    /** Where the limits of a runtime's container are: crun writes them one level below the scope that has its id. */
    CgroupPath limited(CgroupPath named) {
        CgroupPath leaf = named.child(CgroupNames.CRUN_LEAF);
        return CgroupNames.isUnit(named.name()) && cgroups.exists(leaf) ? leaf : named;
    }

    private Optional<Occupant> standalone(CgroupPath path, CgroupPath named, String id) {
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
        String name = recordOf(manager, id, path).flatMap(ContainerRecord::name).orElse(CgroupNames.shortId(id));
        return Optional.of(new Occupant(
                path, Kind.CONTAINER, manager, name, Optional.empty(), Optional.of(name), Optional.of(id)));
    }

    private Optional<ContainerRecord> recordOf(Manager manager, String id, CgroupPath path) {
        return switch (manager) {
            case PODMAN -> runtimes.podman(id, path);
            case DOCKER -> runtimes.docker(id, path);
            default -> runtimes.cri(id).or(() -> runtimes.docker(id, path));
        };
    }

    Optional<ContainerRecord> recordOf(Occupant occupant) {
        return occupant.containerId().flatMap(id -> recordOf(occupant.manager(), id, occupant.path()));
    }

    /** The image of a container or sandbox. */
    public Optional<String> image(Occupant occupant) {
        return recordOf(occupant)
                .flatMap(ContainerRecord::image)
                .or(() -> occupant.container()
                        .flatMap(name ->
                                spec(occupant).flatMap(it -> it.pod().spec().container(name)))
                        .flatMap(Container::image));
    }

    /** Of a container, or the sum over a pod's. Empty where nobody records them. */
    public OptionalInt restarts(Occupant occupant) {
        if (occupant.kind() != Kind.POD && occupant.kind() != Kind.CONTAINER) {
            return OptionalInt.empty();
        }
        if (occupant.pod().isEmpty()) {
            return recordOf(occupant).map(ContainerRecord::restarts).orElse(OptionalInt.empty());
        }
        String uid = occupant.pod().get().uid();
        return occupant.manager() == Manager.KUBELET
                ? logs().restarts(uid, occupant.container())
                : folderOf(occupant)
                        .map(folder -> OptionalInt.of(records.restarts(folder, uid, occupant.container())))
                        .orElse(OptionalInt.empty());
    }

    /** The spec of the pod that this is, or is in: any of cglet's, and a kubelet's static pods. */
    public Optional<PodSource> spec(Occupant occupant) {
        if (occupant.manager() == Manager.KUBELET) {
            return occupant.pod()
                    .flatMap(pod -> pod.key().flatMap(key -> staticPods().of(key, pod.uid())));
        }
        return stored(occupant)
                .map(it ->
                        new PodSource(it.pod().pod(), it.pod().wish().desired().origin()));
    }

    /**
     * The requests and limits of a pod or container: from its spec, or else as far as its runtime's record and its
     * cgroup show. A memory request is in neither of those.
     */
    public Demand demand(Occupant occupant) {
        return new Demands(this).of(occupant);
    }

    /** What cglet has stored of the pod that this is, or is in. */
    public Optional<PodStore.Stored> stored(Occupant occupant) {
        return occupant.pod().flatMap(pod -> folderOf(occupant).flatMap(folder -> records.stored(folder, pod.uid())));
    }

    /** The state folder of the agent whose pod this is, or is in. */
    public Optional<StateDir> folderOf(Occupant occupant) {
        return occupant.pod()
                .filter(pod -> occupant.manager() == Manager.CGLET)
                .flatMap(pod -> records.folderOf(pod.uid(), pod.path()));
    }

    /** The running kubelet's configuration file, without its flags. Empty if there is none that cglet can read. */
    public Optional<NodeConfig> kubeletConfig() {
        return staticPods().config();
    }

    /** The pods in the state folder, with or without a cgroup. */
    public List<PodStore.Stored> storedPods() {
        return PodRecords.uids(stateDir).stream()
                .flatMap(uid -> records.stored(stateDir, uid).stream())
                .toList();
    }

    /** Whether the state folder's agent runs, or last ran, with --simulate. Its pods then have no real cgroup. */
    public boolean isSimulated() {
        return records.isSimulated(stateDir);
    }

    /** The policy of the agent that uses a folder, if it has recorded one. */
    Optional<PolicyRecord> policy(StateDir folder) {
        return PolicyRecord.read(disk, folder);
    }

    /** The same machine and state folder, with other cgroups. */
    Inventory over(CgroupReader others) {
        return new Inventory(others, disk.file("/").toPath(), stateDir);
    }

    Runtimes runtimes() {
        return runtimes;
    }

    StateDir stateDir() {
        return stateDir;
    }

    KubeletLogs logs() {
        if (logs == null) {
            logs = new KubeletLogs(disk);
        }
        return logs;
    }

    StaticPods staticPods() {
        if (staticPods == null) {
            staticPods = new StaticPods(disk, cgroups.processReader());
        }
        return staticPods;
    }
}
