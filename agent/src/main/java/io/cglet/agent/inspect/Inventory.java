package io.cglet.agent.inspect;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.CgroupIdentity.Kind;
import io.cglet.agent.inspect.CgroupIdentity.Manager;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.PodCheckpoints;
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
    private final Map<String, CgroupIdentity> known = new HashMap<>();
    private @Nullable KubeletLogs logs;
    private @Nullable StaticPods staticPods;
    private @Nullable HeldValues held;

    /** Looks for other programs' files below {@code root}, and for cglet's pods in {@code stateDir} first. */
    public Inventory(CgroupReader cgroups, Path root, StateDir stateDir) {
        this.cgroups = cgroups;
        this.stateDir = stateDir;
        this.disk = new Disk(root);
        this.runtimes = new Runtimes(disk);
        this.records = new PodRecords(disk, cgroups, runtimes, stateDir);
    }

    public static Inventory ofThisMachine(StateDir stateDir) throws IOException {
        return new Inventory(CgroupReader.ofThisMachine(), Path.of("/"), stateDir);
    }

    public CgroupReader cgroups() {
        return cgroups;
    }

    /** Drops the cached answers. A file that has not changed is not parsed again. */
    public void refresh() {
        known.clear();
        disk.forget();
        records.forget();
        runtimes.forget();
        logs = null;
        held = null;
        staticPods = null;
    }

    /** Every cgroup, parents first. */
    public List<CgroupIdentity> all() {
        return cgroups.subtree(cgroups.top()).stream().map(this::identify).toList();
    }

    List<CgroupIdentity> children(CgroupPath parent) {
        return cgroups.children(parent).stream().map(this::identify).toList();
    }

    /** The cgroup need not exist any more. */
    public CgroupIdentity identify(CgroupPath path) {
        String key = path.toString();
        CgroupIdentity found = known.get(key);
        if (found == null) {
            found = path.isRoot()
                    ? CgroupIdentity.plain(path, Kind.MACHINE, Manager.UNKNOWN, "/")
                    : new CgroupClassifier(this, records, runtimes).within(identify(path.parent()), path);
            known.put(key, found);
        }
        return found;
    }

    /** The container, or else the pod, or else the cgroup that a process is in. */
    public Optional<CgroupIdentity> ofProcess(int pid) {
        return cgroups.cgroupOf(pid).map(this::identify).map(this::owner);
    }

    /** For a cgroup that a container made below itself, that container; any other as it is. */
    public CgroupIdentity owner(CgroupIdentity identity) {
        return identity.kind() == Kind.OTHER && identity.container().isPresent()
                ? owner(identify(identity.path().parent()))
                : identity;
    }

    /**
     * What a user means by a path, a {@code pod}, {@code namespace/pod}, {@code namespace/pod/container}, a container's
     * name, a unit, a UID or the start of a container id. Only the best kind of match is given; more than one is
     * ambiguous.
     */
    public List<CgroupIdentity> find(String query, Optional<String> namespace) {
        return new Lookup(this, query, namespace).matches();
    }

    /** Where the limits of a runtime's container are: crun writes them one level below the scope that has its id. */
    CgroupPath limited(CgroupPath named) {
        CgroupPath leaf = named.child(CgroupNames.CRUN_LEAF);
        return CgroupNames.isUnit(named.name()) && cgroups.exists(leaf) ? leaf : named;
    }

    Optional<ContainerRecord> recordOf(Manager manager, String id, CgroupPath path) {
        return switch (manager) {
            case PODMAN -> runtimes.podman(id, path);
            case DOCKER -> runtimes.docker(id, path);
            default -> runtimes.cri(id).or(() -> runtimes.docker(id, path));
        };
    }

    Optional<ContainerRecord> recordOf(CgroupIdentity identity) {
        return identity.containerId().flatMap(id -> recordOf(identity.manager(), id, identity.path()));
    }

    /** The image of a container or sandbox. */
    public Optional<String> image(CgroupIdentity identity) {
        return recordOf(identity)
                .flatMap(ContainerRecord::image)
                .or(() -> identity.container()
                        .flatMap(name ->
                                spec(identity).flatMap(it -> it.pod().spec().container(name)))
                        .flatMap(Container::image));
    }

    /** Of a container, or the sum over a pod's. Empty where nobody records them. */
    public OptionalInt restarts(CgroupIdentity identity) {
        if (identity.kind() != Kind.POD && identity.kind() != Kind.CONTAINER) {
            return OptionalInt.empty();
        }
        if (identity.pod().isEmpty()) {
            return recordOf(identity).map(ContainerRecord::restarts).orElse(OptionalInt.empty());
        }
        String uid = identity.pod().get().uid();
        return identity.manager() == Manager.KUBELET
                ? logs().restarts(uid, identity.container())
                : folderOf(identity)
                        .map(folder -> OptionalInt.of(records.restarts(folder, uid, identity.container())))
                        .orElse(OptionalInt.empty());
    }

    /** The spec of the pod that this is, or is in: any of cglet's, and a kubelet's static pods. */
    public Optional<SpecSource> spec(CgroupIdentity identity) {
        if (identity.manager() == Manager.KUBELET) {
            return identity.pod()
                    .flatMap(pod -> pod.key().flatMap(key -> staticPods().of(key, pod.uid())));
        }
        return stored(identity).map(it -> SpecSource.of(it.pod()));
    }

    /**
     * The requests and limits of a pod or container: from its spec, or else as far as its runtime's record and its
     * cgroup show. A memory request is in neither of those.
     */
    public RequestedResources demand(CgroupIdentity identity) {
        return new RequestLookup(this).of(identity);
    }

    /** What cglet has stored of the pod that this is, or is in. */
    public Optional<PodCheckpoints.Stored> stored(CgroupIdentity identity) {
        return identity.pod().flatMap(pod -> folderOf(identity).flatMap(folder -> records.stored(folder, pod.uid())));
    }

    /** The state folder of the agent whose pod this is, or is in. */
    public Optional<StateDir> folderOf(CgroupIdentity identity) {
        return identity.pod()
                .filter(pod -> identity.manager() == Manager.CGLET)
                .flatMap(pod -> records.folderOf(pod.uid(), pod.path()));
    }

    /** The running kubelet's configuration file, without its flags. Empty if there is none that cglet can read. */
    public Optional<NodeConfig> kubeletConfig() {
        return staticPods().config();
    }

    /** The pods in the state folder, with or without a cgroup. */
    public List<PodCheckpoints.Stored> storedPods() {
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

    HeldValues held() {
        if (held == null) {
            held = new HeldValues(stateDir);
        }
        return held;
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
