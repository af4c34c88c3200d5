package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.PodContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One pod's persistent volumes. Each that is in use has a link on tmpfs, {@code claims/<pod uid>.<volume>}, which
 * the next agent finds and a reboot removes.
 */
record Claims(StateDir stateDir, ClaimManager manager, String podUid, EventLog events) {
    private static final String FOLDER = "claims";

    /** A pod waits while another gives the same volume to its group. */
    private static final Map<Path, Object> LOCKS = new ConcurrentHashMap<>();

    /** As with the kubelet, only the first pod to use a local volume gives it to its fsGroup, and only to write to it. */
    Path setUp(PodContext context, String volume, VolumeSource.Claim source, ClaimMount mount) throws IOException {
        Path link = linkOf(volume);
        // A runtime would make a folder that has gone, as when its disk is unmounted. This fails instead.
        Optional<Path> inUse = Files.isSymbolicLink(link) ? Optional.of(link.toRealPath()) : Optional.empty();
        if (context.pod().clusterUid().isPresent()) {
            Optional<Grants.Claim> claim = claimOf(context, source);
            if (inUse.isPresent() && mount.exists()) {
                return mount.point();
            }
            if (inUse.isPresent() && (claim.isEmpty() || !ClaimMount.isNeededFor(claim.get()))) {
                return inUse.get();
            }
            Files.deleteIfExists(link);
            return take(
                    context.pod(),
                    link,
                    source,
                    claim.orElseThrow(() -> new IOException("the claim \"" + source.claimName() + "\" is not bound")),
                    mount,
                    false);
        }
        ClaimManager.Mountable bound = manager.bind(
                new NamespacedName(context.pod().key().namespace(), source.claimName()), context.storage());
        Grants.Claim claim = bound.folder();
        // An edit may have given the volume another claim.
        if (inUse.isPresent() && Files.exists(Path.of(claim.path())) && Files.isSameFile(link, Path.of(claim.path()))) {
            return inUse.get();
        }
        Files.deleteIfExists(link);
        return take(context.pod(), link, source, claim, mount, bound.isForOnePod());
    }

    private Path take(
            Pod pod, Path link, VolumeSource.Claim source, Grants.Claim claim, ClaimMount mount, boolean forOnePod)
            throws IOException {
        Path path = ClaimMount.sourceOf(claim);
        OptionalLong group = pod.spec().securityContext().fsGroup();
        synchronized (LOCKS.computeIfAbsent(path, same -> new Object())) {
            if (forOnePod && isUsedByAnother(path)) {
                throw new IOException(
                        "the claim \"" + source.claimName() + "\" is ReadWriteOncePod, and another pod uses it");
            }
            Path files = ClaimMount.isNeededFor(claim)
                    ? mount.make(path, claim.mounting().orElseThrow(), source.readOnly())
                    : path;
            if (claim.local() && group.isPresent()) {
                giveToGroup(pod, source, files, isUsedByAnother(path), new FsGroup((int) group.getAsLong()));
            }
            Files.createSymbolicLink(link, path);
            return files;
        }
    }

    /** For a pod that runs already, since not every release has made the links. */
    void adopt(PodContext context, String volume, VolumeSource.Claim source) throws IOException {
        Optional<Path> path =
                claimOf(context, source).map(it -> Path.of(it.path())).filter(Files::exists);
        if (path.isPresent() && !Files.isSymbolicLink(linkOf(volume))) {
            Files.createSymbolicLink(linkOf(volume), path.get().toRealPath());
        }
    }

    void release() throws IOException {
        for (Path link : links()) {
            if (isOwn(link)) {
                Files.delete(link);
            }
        }
    }

    private void giveToGroup(Pod pod, VolumeSource.Claim source, Path path, boolean isShared, FsGroup group)
            throws IOException {
        boolean onlyOnMismatch = pod.spec().securityContext().fsGroupOnRootMismatch();
        if (isShared) {
            int present = (Integer) Files.getAttribute(path, "unix:gid");
            if (present != group.gid()) {
                events.warning(
                        new Subject("Pod", pod.key(), podUid, "", false),
                        "AlreadyMountedVolume",
                        "Another pod uses the claim \"" + source.claimName() + "\", so its files keep the group "
                                + present + " and do not get the fsGroup " + group.gid()
                                + "; give both pods the same fsGroup");
            }
        } else if (!source.readOnly() && !(onlyOnMismatch && group.hasTopOf(path))) {
            group.give(path);
        }
    }

    private boolean isUsedByAnother(Path path) throws IOException {
        for (Path link : links()) {
            try {
                if (!isOwn(link) && Files.readSymbolicLink(link).startsWith(path)) {
                    return true;
                }
            } catch (NoSuchFileException justReleased) {
                // Its pod has ended.
            }
        }
        return false;
    }

    private static Optional<Grants.Claim> claimOf(PodContext context, VolumeSource.Claim source) {
        return Optional.ofNullable(
                context.objects().grantsOf(context.uid()).claims().get(source.claimName()));
    }

    private Path linkOf(String volume) throws IOException {
        return Files.createDirectories(stateDir.runtimeDir().create().resolve(FOLDER))
                .resolve(podUid + "." + volume);
    }

    Optional<Path> findLink(String volume) throws IOException {
        return stateDir.runtimeDir()
                .find()
                .map(it -> it.resolve(FOLDER).resolve(podUid + "." + volume))
                .filter(Files::isSymbolicLink);
    }

    private List<Path> links() throws IOException {
        Optional<Path> folder = stateDir.runtimeDir().find();
        return folder.isEmpty() ? List.of() : Folders.list(folder.get().resolve(FOLDER));
    }

    private boolean isOwn(Path link) {
        return String.valueOf(link.getFileName()).startsWith(podUid + ".");
    }
}
