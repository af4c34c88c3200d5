package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.policy.environment.UnresolvedException;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.ContainerMount;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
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
    void setUp(PodContext context, String container, boolean hasSandbox) throws IOException {
        Files.createDirectories(folder);
        removeUnused(context);
        Container spec = context.pod().spec().container(container).orElseThrow();
        for (Volume volume : onNode(context.pod())) {
            try {
                if (!hasSandbox || spec.uses(volume)) {
                    paths.put(volume.name(), setUpTimed(context, volume));
                }
            } catch (IOException | UnresolvedException e) {
                throw failure(volume, e);
            }
        }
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
        Optional<VolumeSource.Claim> claim = volume.claim(context.pod().key());
        if (claim.isPresent()) {
            return claims.setUp(context, volume.name(), claim.get(), new ClaimMount(mounter, pathOf(volume)));
        }
        if (source instanceof VolumeSource.EmptyDir dir && dir.isHugePages()) {
            return hugePages(context.pod(), volume, dir);
        }
        if (source instanceof VolumeSource.EmptyDir) {
            return emptyDir(context, volume);
        }
        throw new IOException("cglet cannot mount a volume of the kind " + volume.kind());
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
                failure = Optional.of(failure(volume, e));
            }
        }
        removeUnused(context);
        if (failure.isPresent()) {
            throw failure.get();
        }
    }

    /** In the kubelet's words, which people and alerts search events for. */
    private static IOException failure(Volume volume, Exception cause) {
        return new IOException(
                "MountVolume.SetUp failed for volume \"" + volume.name() + "\" : " + Failures.describe(cause), cause);
    }

    /** Only a ConfigMap's files and an emptyDir's may be on disk. */
    private static boolean isInMemory(Volume volume) {
        return volume.source() instanceof VolumeSource.Projected
                ? !volume.kind().equals("configMap")
                : volume.source() instanceof VolumeSource.EmptyDir && !volume.isOnDisk();
    }

    /** Each medium has a folder of its own, so that an edit of it makes a new volume. */
    private Path pathOf(Volume volume) {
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
            Folders.removeFromShared(podFolder, List.of(FOLDER));
        }
    }
}
