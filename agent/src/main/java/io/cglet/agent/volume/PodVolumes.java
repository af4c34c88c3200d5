package io.cglet.agent.volume;

import io.cglet.agent.api.Pod;
import io.cglet.agent.api.ResourceRequirements;
import io.cglet.agent.api.Volume;
import io.cglet.agent.environment.Environment;
import io.cglet.agent.environment.Grants;
import io.cglet.agent.environment.UnresolvedException;
import io.cglet.agent.loop.Programs;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.Folders;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** One pod's volumes on this machine. Calls block, and those that change anything come one at a time. */
public final class PodVolumes {
    /** Measuring takes no more than one part in this many of the time. */
    private static final int REST_FACTOR = 20;

    private final Path folder;
    private final Path subPaths;
    private final Mounter mounter;
    private final Set<Path> givenToGroup = new HashSet<>();
    private Map<String, Bytes> lastUse = Map.of();
    private long measureAtNanos = System.nanoTime();

    public PodVolumes(Path podFolder, Mounter mounter) {
        this.folder = podFolder.resolve("volumes");
        this.subPaths = podFolder.resolve("subpaths");
        this.mounter = mounter;
    }

    /** Without a cluster, the volume for reaching its API server means nothing. */
    public static boolean isLeftOut(Pod pod, Volume volume) {
        return pod.clusterUid().isEmpty() && volume.isApiAccess();
    }

    /** Makes a volume, or brings it up to date, and says where it is. */
    public Path setUp(Environment environment, Volume volume, Limit podMemory) throws IOException {
        OptionalLong group = environment.pod().spec().securityContext().fsGroup();
        try {
            if (volume.isProjected()) {
                Map<String, Projection.File> files = new Projection(environment, volume).files();
                Path path = make(volume, !volume.kind().equals("configMap"), Limit.UNLIMITED, 0755, group);
                new AtomicFolder(path, group).write(files);
                return path;
            }
            return switch (volume.kind()) {
                case "hostPath" ->
                    HostPaths.checked(
                            volume.source().path("path").asText(),
                            volume.source().path("type").asText());
                case "persistentVolumeClaim" ->
                    claimed(environment, volume.source().path("claimName").asText(), group);
                default -> make(volume, !volume.isOnDisk(), tmpfsSize(environment, volume, podMemory), 0777, group);
            };
        } catch (IOException | UnresolvedException e) {
            throw new IOException("cannot set up the volume \"" + volume.name() + "\": " + Failures.describe(e), e);
        }
    }

    private static Limit tmpfsSize(Environment environment, Volume volume, Limit podMemory) {
        return Stream.of(
                        volume.sizeLimit(),
                        Optional.ofNullable(environment.node().allocatable().get(ResourceRequirements.MEMORY)))
                .flatMap(Optional::stream)
                .filter(size -> size.signum() > 0)
                .map(size -> Limit.of(size.value()))
                .reduce(podMemory, Limit::min);
    }

    /** Secrets and tokens are in memory, so that they reach no disk. */
    private Path make(Volume volume, boolean inMemory, Limit size, int mode, OptionalLong group) throws IOException {
        Path path = folder.resolve(volume.kind() + (inMemory ? "~memory" : "")).resolve(volume.name());
        boolean isNew = Files.notExists(path);
        Files.createDirectories(path);
        if (inMemory && !mounter.isMounted(path)) {
            mounter.tmpfs(path, size);
            isNew = true;
        } else if (inMemory && volume.sizeLimit().isPresent() && !size.isUnlimited()) {
            mounter.resizeTmpfs(path, size);
        }
        if (isNew) {
            Modes.set(path, mode | (group.isPresent() ? Modes.SETGID : 0), group);
        }
        return path;
    }

    private Path claimed(Environment environment, String name, OptionalLong group) throws IOException {
        Grants.Claim claim =
                environment.objects().grantsOf(environment.podUid()).claims().get(name);
        if (claim == null) {
            throw new IOException("the claim \"" + name + "\" is not bound");
        }
        Path path = HostPaths.checked(claim.path(), claim.type()).toRealPath();
        if (claim.local() && group.isPresent() && !givenToGroup.contains(path)) {
            boolean onlyOnMismatch = environment
                    .pod()
                    .document()
                    .at("/spec/securityContext/fsGroupChangePolicy")
                    .asText()
                    .equals("OnRootMismatch");
            if (!onlyOnMismatch || !Files.getAttribute(path, "unix:gid").equals((int) group.getAsLong())) {
                // These follow no link below the top.
                Programs.require("chgrp", "-R", "-P", "-h", Long.toString(group.getAsLong()), path.toString());
                Programs.require("chmod", "-R", "ug+rwX", path.toString());
                Programs.require("find", path.toString(), "-type", "d", "-exec", "chmod", "g+s", "{}", "+");
            }
            givenToGroup.add(path);
        }
        return path;
    }

    /** A place that shows this part of a volume, and that no container can redirect. It lasts until {@link #release}. */
    public Path expose(Path volume, String subPath, String container, int index) throws IOException {
        Path target = Files.createDirectories(subPaths.resolve(container)).resolve(Integer.toString(index));
        try (Descriptor source = SubPaths.open(volume, subPath)) {
            mounter.bind(
                    source.asPath(),
                    Files.isDirectory(source.asPath()) ? Files.createDirectory(target) : Files.createFile(target));
        }
        return target;
    }

    /** A started container has its own mounts. Left in the state folder, these would let its removal reach a hostPath. */
    public void release(String container) throws IOException {
        Path own = subPaths.resolve(container);
        if (Files.exists(own)) {
            mounter.unmountAll(own);
            for (Path target : Folders.list(own)) {
                Files.delete(target); // never a tree: if anything is still mounted here, this fails
            }
            Files.delete(own);
        }
    }

    /** The disk space of each emptyDir, as of a while ago if measuring is slow. */
    public synchronized Map<String, Bytes> use() throws IOException {
        long start = System.nanoTime();
        if (start - measureAtNanos >= 0) {
            Map<String, Bytes> sizes = new HashMap<>();
            for (Path volume : Folders.list(folder.resolve(Volume.EMPTY_DIR))) {
                // Its code is not looked at: a file that vanishes meanwhile is an error to it.
                String total = Programs.run(
                                List.of("du", "-sxk", volume.toString()), Map.of(), "", Duration.ofMinutes(5))
                        .out()
                        .split("\\s", 2)[0];
                sizes.put(
                        String.valueOf(volume.getFileName()),
                        new Bytes(total.isEmpty() ? 0 : Long.parseLong(total) << 10));
            }
            lastUse = sizes;
            measureAtNanos = start + REST_FACTOR * (System.nanoTime() - start);
        }
        return lastUse;
    }

    public void tearDown(boolean keepsDisk) throws IOException {
        tearDown(keepsDisk ? KeptVolumes.ON_DISK : KeptVolumes.NONE);
    }

    public void tearDown(KeptVolumes kept) throws IOException {
        for (Path container : Folders.list(subPaths)) {
            release(String.valueOf(container.getFileName()));
        }
        givenToGroup.clear();
        if (kept != KeptVolumes.ALL && Files.exists(folder)) {
            mounter.unmountAll(folder);
            if (kept == KeptVolumes.NONE) {
                // What a pod wrote may be deeper than any path can name.
                Programs.require("rm", "-rf", "--one-file-system", folder.toString());
            }
        }
    }
}
