package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.PodContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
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

    /** Ends the name of the link to a volume in Block mode. */
    private static final String RAW = ".raw";

    /** A pod waits while another gives the same volume to its group. */
    private static final Map<Path, Object> LOCKS = new ConcurrentHashMap<>();

    /** As with the kubelet, only the first pod to use a local volume gives it to its fsGroup, and only to write to it. */
    Path setUp(PodContext context, Volume volume, ClaimMount mount) throws IOException {
        Pod pod = context.pod();
        VolumeSource.Claim source = volume.claim(pod.key()).orElseThrow();
        Optional<Backing> found =
                pod.clusterUid().isPresent() ? claimOf(context, source) : Optional.of(manager.bind(context, volume));
        Path link = linkOf(volume.name() + (found.filter(Backing::block).isPresent() ? RAW : ""));
        boolean inUse = Files.isSymbolicLink(link);
        // A cluster's pod keeps its claim, while an edit of a manifest may have given the volume another.
        boolean isSame = inUse
                && (pod.clusterUid().isPresent()
                        || Files.readSymbolicLink(link).equals(ClaimMount.sourceOf(found.orElseThrow())));
        if (found.isPresent()) {
            VolumeModes.require(pod, volume, found.get().block());
        }
        if (isSame && mount.exists()) {
            return mount.point();
        }
        if (isSame && (found.isEmpty() || !ClaimMount.isNeededFor(found.get()))) {
            // A runtime would make a folder that has gone, as when its disk is unmounted. This fails instead.
            return link.toRealPath();
        }
        Backing backing =
                found.orElseThrow(() -> new IOException("the claim \"" + source.claimName() + "\" is not bound"));
        mount.remove();
        Files.deleteIfExists(link);
        return take(pod, link, source, backing, mount);
    }

    private Path take(Pod pod, Path link, VolumeSource.Claim source, Backing backing, ClaimMount mount)
            throws IOException {
        Path path = ClaimMount.sourceOf(backing);
        OptionalLong group = pod.spec().securityContext().fsGroup();
        synchronized (LOCKS.computeIfAbsent(path, same -> new Object())) {
            List<Path> others = linksOfOthersTo(path);
            if (backing.forOnePod() && !others.isEmpty()) {
                throw new IOException(
                        "the claim \"" + source.claimName() + "\" is ReadWriteOncePod, and another pod uses it");
            }
            if (others.stream().anyMatch(other -> other.toString().endsWith(RAW) != backing.block())
                    && HostPaths.isBlockDevice(path)) {
                throw new IOException("another pod uses " + path + " in the other volumeMode");
            }
            Path files = ClaimMount.isNeededFor(backing) ? mount.make(backing, source.readOnly()) : path;
            if (backing.local() && !backing.block() && group.isPresent()) {
                giveToGroup(pod, source, files, !others.isEmpty(), new FsGroup((int) group.getAsLong()));
            }
            Files.createSymbolicLink(link, path);
            return files;
        }
    }

    /** For a pod that runs already, since not every release has made the links. */
    void adopt(PodContext context, String volume, VolumeSource.Claim source) throws IOException {
        Optional<Path> path = claimOf(context, source)
                .filter(it -> it.csi().isEmpty() && !it.isNfs() && !it.block())
                .map(it -> Path.of(it.path()))
                .filter(Files::exists);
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

    private List<Path> linksOfOthersTo(Path path) throws IOException {
        List<Path> found = new ArrayList<>();
        for (Path link : links()) {
            try {
                // The folders of one export are often volumes of their own.
                if (!isOwn(link)
                        && (path.isAbsolute()
                                ? Files.readSymbolicLink(link).startsWith(path)
                                : Files.readSymbolicLink(link).equals(path))) {
                    found.add(link);
                }
            } catch (NoSuchFileException justReleased) {
                // Its pod has ended.
            }
        }
        return found;
    }

    private static Optional<Backing> claimOf(PodContext context, VolumeSource.Claim source) {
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
