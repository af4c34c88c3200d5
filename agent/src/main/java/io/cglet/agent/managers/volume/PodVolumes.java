package io.cglet.agent.managers.volume;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.policy.environment.UnresolvedException;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One pod's volumes on this machine. Calls block, and those that change anything come one at a time. */
public final class PodVolumes {
    /** Measuring takes no more than one part in this many of the time. */
    private static final int REST_FACTOR = 20;

    private final Path podFolder;
    private final Path folder;
    private final Mounter mounter;
    private final Claims claims;
    private Map<String, DiskUse> lastUse = Map.of();
    private long measureAtNanos = System.nanoTime();

    public PodVolumes(StateDir stateDir, String podUid, Mounter mounter, EventLog events) {
        this.podFolder = stateDir.sandboxes().resolve(podUid);
        this.folder = podFolder.resolve("volumes");
        this.mounter = mounter;
        this.claims = new Claims(stateDir, podUid, events);
    }

    /** Without a cluster, the volume for reaching its API server means nothing. */
    public static boolean isLeftOut(Pod pod, Volume volume) {
        return pod.clusterUid().isEmpty() && volume.isApiAccess();
    }

    /** Those that a container with such a name mounts. As with the kubelet, no other is set up. */
    private static List<Volume> mountedBy(Pod pod, Predicate<String> container) {
        Set<String> names = Stream.of("/spec/initContainers", "/spec/containers")
                .flatMap(list -> pod.document().at(list).valueStream())
                .filter(it -> container.test(it.path("name").asText()))
                .flatMap(it -> it.path("volumeMounts").findValuesAsText("name").stream())
                .collect(Collectors.toSet());
        return pod.spec().volumes().stream()
                .filter(volume -> names.contains(volume.name()) && !volume.isImage() && !isLeftOut(pod, volume))
                .toList();
    }

    public SubPathMounts subPaths() {
        return new SubPathMounts(podFolder, mounter);
    }

    /** Where the pod's /etc/hosts is kept. */
    public Path hostsFile() {
        return podFolder.resolve("hosts");
    }

    /**
     * Readies the volumes for the start of a container, and says where they are, by name. A new sandbox waits for all of
     * the pod's. After that, a container waits only for its own.
     */
    public Map<String, Path> setUp(PodContext context, String container, boolean hasSandbox) throws IOException {
        Files.createDirectories(folder);
        removeUnused(context);
        Map<String, Path> paths = new HashMap<>();
        for (Volume volume : mountedBy(context.pod(), name -> !hasSandbox || name.equals(container))) {
            try {
                paths.put(volume.name(), setUp(context, volume));
            } catch (IOException | UnresolvedException e) {
                throw failure(volume, e);
            }
        }
        return paths;
    }

    private Path setUp(PodContext context, Volume volume) throws IOException, UnresolvedException {
        if (volume.isProjected()) {
            ProjectedVolume projected = projected(context, volume);
            try {
                projected.update();
            } catch (UnresolvedException e) {
                if (!projected.isFilled()) {
                    throw e;
                }
            }
            return projected.folder();
        }
        return switch (volume.kind()) {
            case "hostPath" ->
                HostPaths.checked(
                        volume.source().path("path").asText(),
                        volume.source().path("type").asText());
            case "persistentVolumeClaim" -> claims.setUp(context, volume);
            default -> emptyDir(context, volume);
        };
    }

    /** For a pod with a sandbox. A volume that cannot be brought up to date holds up no other. */
    public void refresh(PodContext context) throws IOException {
        Optional<IOException> failure = Optional.empty();
        for (Volume volume : mountedBy(context.pod(), any -> true)) {
            try {
                if (volume.isProjected()) {
                    projected(context, volume).update();
                } else if (volume.isClaim()) {
                    claims.adopt(context, volume);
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

    private static IOException failure(Volume volume, Exception cause) {
        return new IOException(
                "cannot set up the volume \"" + volume.name() + "\": " + Failures.describe(cause), cause);
    }

    /** Only a ConfigMap's files and an emptyDir's may be on disk. */
    private static boolean isInMemory(Volume volume) {
        return !volume.isOnDisk() && !volume.kind().equals("configMap");
    }

    private Path pathOf(Volume volume) {
        return folder.resolve(volume.kind() + (isInMemory(volume) ? "~memory" : ""))
                .resolve(volume.name());
    }

    private ProjectedVolume projected(PodContext context, Volume volume) throws IOException {
        Path path = pathOf(volume);
        OptionalLong group = context.pod().spec().securityContext().fsGroup();
        if (make(volume, Limit.UNLIMITED) || hasOtherGroup(path, group)) {
            Modes.set(path, 0755 | (group.isPresent() ? Modes.SETGID : 0), group);
        }
        return new ProjectedVolume(path, context.environment(List.of()), volume);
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
            new FsGroup((int) group.getAsLong()).give(path);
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
        Files.createDirectories(path);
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
                        mountedBy(context.pod(), any -> true).stream(),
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
    public synchronized PodDiskUse diskUse() throws IOException {
        long start = System.nanoTime();
        if (start - measureAtNanos >= 0) {
            Map<String, DiskUse> uses = new HashMap<>();
            for (Path volume : Folders.list(folder.resolve(Volume.EMPTY_DIR))) {
                uses.put(String.valueOf(volume.getFileName()), DiskUse.of(volume));
            }
            lastUse = uses;
            measureAtNanos = start + REST_FACTOR * (System.nanoTime() - start);
        }
        return new PodDiskUse(lastUse, DiskUse.of(hostsFile()));
    }

    /** For a pod whose containers have ended. It is reported as over from then on, so its successor may be here already. */
    public void releaseClaims() throws IOException {
        claims.release();
    }

    public void tearDown(KeptVolumes kept) throws IOException {
        subPaths().releaseAll();
        releaseClaims();
        // The next sandbox gets a new one, with its own names, and what a container added to it is not kept.
        Folders.remove(hostsFile());
        if (kept != KeptVolumes.ALL) {
            mounter.unmountAll(folder);
        }
        if (kept == KeptVolumes.NONE) {
            Folders.remove(folder);
        }
    }
}
