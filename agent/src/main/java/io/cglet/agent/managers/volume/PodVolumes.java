package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.policy.environment.UnresolvedException;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One pod's volumes on this machine. Calls block, and those that change anything come one at a time. */
public final class PodVolumes {
    /** Measuring takes no more than one part in this many of the time. */
    private static final int REST_FACTOR = 20;

    private static final String FOLDER = "volumes";

    private final Path podFolder;
    private final Path folder;
    private final Mounter mounter;
    private final Claims claims;
    private final Map<String, Path> paths = new ConcurrentHashMap<>();
    private final Map<String, Map<EnvVar.FileKeyRef, String>> fileVariables = new ConcurrentHashMap<>();
    private volatile boolean abandoned;
    private volatile String settingUp = "";
    private Map<String, DiskUse> lastUse = Map.of();
    private long measureAtNanos = System.nanoTime();

    PodVolumes(StateDir stateDir, String podUid, Mounter mounter, ClaimManager manager, EventLog events) {
        this.podFolder = stateDir.sandboxes().resolve(podUid);
        this.folder = podFolder.resolve(FOLDER);
        this.mounter = mounter;
        this.claims = new Claims(stateDir, manager, podUid, events);
    }

    private static List<Volume> onNode(Pod pod) {
        return pod.mountedVolumes().stream()
                .filter(volume -> volume.image().isEmpty())
                .toList();
    }

    static List<String> podUids(StateDir stateDir) throws IOException {
        return Folders.list(stateDir.sandboxes()).stream()
                .filter(pod -> Files.exists(pod.resolve(FOLDER)))
                .map(pod -> String.valueOf(pod.getFileName()))
                .filter(Uids::isUid)
                .toList();
    }

    private SubPathMounts subPaths() {
        return new SubPathMounts(podFolder, mounter);
    }

    /** A new sandbox waits for all of the pod's volumes. After that, a container waits only for its own. */
    static List<Volume> neededBy(Pod pod, String container, boolean hasSandbox) {
        Container spec = pod.spec().container(container).orElseThrow();
        return onNode(pod).stream()
                .filter(volume -> !hasSandbox || spec.uses(volume))
                .toList();
    }

    /** @param published by name, the paths of those volumes that CSI drivers have set up */
    void setUp(PodContext context, List<Volume> volumes, Map<String, Path> published) throws IOException {
        Files.createDirectories(folder);
        removeUnused(context);
        paths.putAll(published);
        for (Volume volume : volumes) {
            try {
                if (!published.containsKey(volume.name())) {
                    settingUp = volume.name();
                    paths.put(volume.name(), setUpTimed(context, volume));
                }
            } catch (IOException | UnresolvedException e) {
                throw failure(volume.name(), e);
            } finally {
                settingUp = "";
            }
        }
    }

    /** The volume that {@link #setUp} is at. For any thread, as are the next two. */
    Optional<String> settingUp() {
        return Optional.of(settingUp).filter(name -> !name.isEmpty());
    }

    /** While this is set, the reading of a device gives up. */
    void setAbandoned(boolean isAbandoned) {
        abandoned = isAbandoned;
    }

    /** For a container whose volumes are set up. */
    List<ContainerEdits.Device> devices(Pod pod, Container container) {
        List<ContainerEdits.Device> devices = new ArrayList<>();
        for (Volume volume : pod.spec().volumes()) {
            for (Container.VolumeDevice device : container.volumeDevices()) {
                if (device.name().equals(volume.name())) {
                    Path path = paths.get(volume.name());
                    if (path == null) {
                        throw NotReady.creating(
                                "FailedMapVolume", "the volume \"" + volume.name() + "\" is not set up yet");
                    }
                    devices.add(new ContainerEdits.Device(
                            path.toString(),
                            Path.of("/", device.devicePath()).toString(),
                            volume.isReadOnly() ? "r" : "mrw"));
                }
            }
        }
        return devices;
    }

    /** Where the file system of a claim or of an NFS export can be measured. */
    Optional<Path> fileSystemOf(Volume volume) throws IOException {
        return mounter.isMounted(pathOf(volume)) ? Optional.of(pathOf(volume)) : claims.findLink(volume.name());
    }

    /** For a container whose volumes are set up. A failure is a {@link NotReady}. */
    void readEnvFiles(Container container) {
        if (!container.fileKeyRefs().isEmpty()) {
            fileVariables.put(container.name(), new EnvFiles(paths).read(container));
        }
    }

    /** Does not block. */
    Map<EnvVar.FileKeyRef, String> takeFileVariables(String container) {
        return Objects.requireNonNullElse(fileVariables.remove(container), Map.of());
    }

    /** For a container whose volumes are set up. Its subPaths stay bound until they are released. */
    List<ContainerMount> mounts(Pod pod, Container container, Map<String, String> env) throws IOException {
        return new MountResolver(paths, subPaths(), container, env).resolve(pod);
    }

    private Path setUpTimed(PodContext context, Volume volume) throws IOException, UnresolvedException {
        long start = System.nanoTime();
        String status = "fail-unknown";
        try {
            Path path = setUp(context, volume);
            status = "success";
            return path;
        } finally {
            claims.events()
                    .measurements()
                    .observeSince(Measure.STORAGE_OPERATION, start, "volume_mount", volume.plugin(), status);
        }
    }

    private Path setUp(PodContext context, Volume volume) throws IOException, UnresolvedException {
        VolumeSource source = volume.source();
        if (source instanceof VolumeSource.Projected files) {
            return projected(context, volume, files).updateOrKeep();
        }
        if (source instanceof VolumeSource.HostPath hostPath) {
            return HostPaths.checked(hostPath.path(), hostPath.type());
        }
        if (volume.claim(context.pod().key()).isPresent()) {
            return claims.setUp(context, volume, mountOf(context, volume));
        }
        if (source instanceof VolumeSource.Nfs export) {
            return mountOf(context, volume).make(Backing.of(export, List.of()), export.readOnly());
        }
        if (source instanceof VolumeSource.EmptyDir dir && dir.isHugePages()) {
            return hugePages(context.pod(), volume, dir);
        }
        if (source instanceof VolumeSource.EmptyDir) {
            return emptyDir(context, volume);
        }
        throw new IOException("cglet cannot mount a volume of the kind " + volume.kind());
    }

    private ClaimMount mountOf(PodContext context, Volume volume) {
        Subject pod = new Subject("Pod", context.pod().key(), context.uid(), "", false);
        long[] tenthsTold = {-1};
        return new ClaimMount(mounter, pathOf(volume), (done, total) -> {
            if (abandoned) {
                throw new IOException("the pod has stopped");
            }
            long tenths = 10 * done.value() / total.value();
            if (tenths > tenthsTold[0]) {
                tenthsTold[0] = tenths;
                claims.events()
                        .normal(
                                pod,
                                "CheckingDevice",
                                "The device of volume \"" + volume.name()
                                        + "\" is formatted if all of it is blank, and " + 10 * tenths
                                        + "% has been read; to skip this, run mkfs on it");
            }
        });
    }

    /** For a pod with a sandbox. A volume that cannot be brought up to date holds up no other. */
    void refresh(PodContext context) throws IOException {
        Optional<IOException> failure = Optional.empty();
        for (Volume volume : onNode(context.pod())) {
            try {
                if (volume.source() instanceof VolumeSource.Projected files) {
                    projected(context, volume, files).update();
                } else if (volume.source() instanceof VolumeSource.Claim claim) {
                    claims.adopt(context, volume.name(), claim);
                }
            } catch (IOException | UnresolvedException e) {
                failure = Optional.of(failure(volume.name(), e));
            }
        }
        removeUnused(context);
        if (failure.isPresent()) {
            throw failure.get();
        }
    }

    /** In the kubelet's words, which people and alerts search events for. */
    static IOException failure(String volume, Throwable cause) {
        return new IOException(
                "MountVolume.SetUp failed for volume \"" + volume + "\" : " + Failures.describe(cause), cause);
    }

    /** Only a ConfigMap's files and an emptyDir's may be on disk. */
    private static boolean isInMemory(Volume volume) {
        return volume.source() instanceof VolumeSource.Projected
                ? !volume.kind().equals("configMap")
                : volume.source() instanceof VolumeSource.EmptyDir && !volume.isOnDisk();
    }

    /** Each medium and each export has a folder of its own, so that an edit of it makes a new volume. */
    private Path pathOf(Volume volume) {
        if (volume.source() instanceof VolumeSource.Nfs export) {
            String what = export.server() + ":" + export.path() + ":" + export.readOnly();
            return folder.resolve("nfs~" + UUID.nameUUIDFromBytes(what.getBytes(UTF_8)))
                    .resolve(volume.name());
        }
        String medium =
                volume.source() instanceof VolumeSource.EmptyDir dir && dir.isHugePages() ? dir.medium() : "memory";
        return folder.resolve(volume.kind() + (isInMemory(volume) ? "~" + medium : ""))
                .resolve(volume.name());
    }

    private ProjectedVolume projected(PodContext context, Volume volume, VolumeSource.Projected files)
            throws IOException {
        Path path = pathOf(volume);
        OptionalLong group = context.pod().spec().securityContext().fsGroup();
        if (make(volume, Limit.UNLIMITED) || hasOtherGroup(path, group)) {
            Modes.set(path, 0755 | (group.isPresent() ? Modes.SETGID : 0), group);
        }
        return new ProjectedVolume(path, context.environment(List.of()), volume, files);
    }

    private Path emptyDir(PodContext context, Volume volume) throws IOException {
        Path path = pathOf(volume);
        Limit size = Stream.of(
                        volume.sizeLimit(),
                        Optional.ofNullable(context.node().allocatable().get(ResourceRequirements.MEMORY)))
                .flatMap(Optional::stream)
                .filter(it -> it.signum() > 0)
                .map(it -> Limit.of(it.value()))
                .reduce(context.memoryBytes(), Limit::min);
        boolean isNew = make(volume, size);
        if (isNew) {
            Modes.set(path, 0777);
        } else if (isInMemory(volume) && volume.sizeLimit().isPresent() && !size.isUnlimited()) {
            mounter.resizeTmpfs(path, size);
        }
        // The files may be from before an edit of the group. If they have it, their modes are the pod's own choice.
        OptionalLong group = context.pod().spec().securityContext().fsGroup();
        if (group.isPresent() && (isNew || hasOtherGroup(path, group))) {
            new FsGroup((int) group.getAsLong()).give(path.toRealPath());
        }
        return path;
    }

    /** The pod's cgroup limits its size. */
    private Path hugePages(Pod pod, Volume volume, VolumeSource.EmptyDir dir) throws IOException {
        Path path = pathOf(volume);
        if (!mounter.isMounted(path)) {
            long page =
                    dir.hugePageBytes(pod.spec()).orElseThrow(() -> new IOException("the pod requests no such pages"));
            mounter.hugetlbfs(Files.isSymbolicLink(path) ? path : Files.createDirectories(path), new Bytes(page));
            OptionalLong group = pod.spec().securityContext().fsGroup();
            Modes.set(path, 0777 | (group.isPresent() ? Modes.SETGID : 0), group);
        }
        return path;
    }

    private static boolean hasOtherGroup(Path path, OptionalLong group) throws IOException {
        return group.isPresent() && !Files.getAttribute(path, "unix:gid").equals((int) group.getAsLong());
    }

    /** Whether it is new. */
    private boolean make(Volume volume, Limit size) throws IOException {
        Path path = pathOf(volume);
        boolean isNew = isInMemory(volume) ? !mounter.isMounted(path) : Files.notExists(path);
        if (!Files.isSymbolicLink(path)) { // which LinkMounter leaves in place of a mount point
            Files.createDirectories(path);
        }
        if (isNew && isInMemory(volume)) {
            mounter.tmpfs(path, size);
        }
        return isNew;
    }

    /** What an edit has taken away. An emptyDir keeps its data for as long as the pod declares it, mounted or not. */
    private void removeUnused(PodContext context) throws IOException {
        if (context.runsEarlierVersion()) {
            return;
        }
        Set<Path> wanted = Stream.concat(
                        onNode(context.pod()).stream(),
                        context.pod().spec().volumes().stream()
                                .filter(volume -> volume.kind().equals(Volume.EMPTY_DIR)))
                .map(this::pathOf)
                .collect(Collectors.toSet());
        for (Path kind : Folders.list(folder)) {
            for (Path entry : Folders.list(kind)) {
                // A volume's name has no dot, and the files beside it have one.
                if (!wanted.contains(
                        kind.resolve(String.valueOf(entry.getFileName()).replaceFirst("\\..*", "")))) {
                    mounter.unmountAll(entry);
                    Folders.remove(entry);
                }
            }
        }
        if (context.pod().clusterUid().isEmpty()) {
            claims.manager()
                    .deleteEphemeral(
                            context.uid(),
                            context.pod().spec().volumes().stream()
                                    .filter(volume -> volume.source() instanceof VolumeSource.Ephemeral)
                                    .flatMap(
                                            volume -> volume.claim(context.pod().key()).stream())
                                    .map(VolumeSource.Claim::claimName)
                                    .collect(Collectors.toSet()));
        }
    }

    /** The emptyDirs are as of a while ago if measuring them is slow. */
    synchronized Map<String, DiskUse> diskUse() throws IOException {
        long start = System.nanoTime();
        if (start - measureAtNanos >= 0) {
            Map<String, DiskUse> uses = new HashMap<>();
            for (Path volume : Folders.list(folder.resolve(Volume.EMPTY_DIR))) {
                uses.put(String.valueOf(volume.getFileName()), DiskUse.of(volume));
            }
            lastUse = uses;
            measureAtNanos = start + REST_FACTOR * (System.nanoTime() - start);
        }
        return lastUse;
    }

    /** Claims go first: the pod is reported as over by now, so its successor may be here already. */
    void tearDown(StopKind kind) throws IOException {
        claims.release();
        subPaths().releaseAll();
        if (kind != StopKind.RESTART) {
            mounter.unmountAll(folder);
        }
        if (kind == StopKind.FINAL) {
            claims.manager().deleteEphemeral(claims.podUid(), Set.of());
            Folders.removeFromShared(podFolder, List.of(FOLDER));
        }
    }
}
