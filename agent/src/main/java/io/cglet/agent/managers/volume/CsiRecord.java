package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.CsiVolume;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Subject;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * What a driver has been asked to do with one volume on this node. It is on the disk before each call, so the next agent can
 * undo all of it without the API server. A record lasts until the volume has been unstaged, and so does its last publication.
 *
 * @param attached whether the cluster attaches it, and so has to know that it is in use
 * @param bootId of the boot in which its steps were {@link Progress#DONE}
 */
record CsiRecord(
        String driver,
        String handle,
        boolean block,
        boolean attached,
        String bootId,
        String stagingPath,
        Progress staging,
        List<Publication> publications) {

    /** A step is uncertain from just before its call, or that of its reverse, until the driver has answered. */
    enum Progress {
        NONE,
        UNCERTAIN,
        DONE
    }

    /**
     * One pod's use of the volume.
     *
     * @param isMount whether the driver has made the path a mount point
     * @param isRenewed whether the driver wants to be called again and again
     */
    record Publication(
            String podUid,
            NamespacedName pod,
            String name,
            String path,
            boolean forOnePod,
            Progress progress,
            boolean isMount,
            boolean isRenewed) {
        Publication at(Progress next) {
            return new Publication(podUid, pod, name, path, forOnePod, next, isMount, isRenewed);
        }

        Publication done(boolean mounted, boolean renewed) {
            return new Publication(podUid, pod, name, path, forOnePod, Progress.DONE, mounted, renewed);
        }

        Subject subject() {
            return new Subject("Pod", pod, podUid, "", false);
        }
    }

    String id() {
        return CsiVolume.uniqueName(driver, handle);
    }

    Optional<Publication> publicationAt(Path path) {
        return publications.stream()
                .filter(it -> it.path().equals(path.toString()))
                .findFirst();
    }

    CsiRecord withStaging(Progress next) {
        return new CsiRecord(driver, handle, block, attached, bootId, stagingPath, next, publications);
    }

    /** In place of the one at its path. */
    CsiRecord with(Publication publication) {
        return withAll(Stream.concat(without(publication).publications.stream(), Stream.of(publication)));
    }

    CsiRecord without(Publication publication) {
        return withAll(publications.stream().filter(it -> !it.path().equals(publication.path())));
    }

    private CsiRecord withAll(Stream<Publication> all) {
        return new CsiRecord(driver, handle, block, attached, bootId, stagingPath, staging, all.toList());
    }

    /** For a copy, which may be a step behind. */
    CsiRecord inDoubt(String id) {
        return inBoot("").inBoot(id);
    }

    /** A reboot takes the mounts away, but not what else a driver keeps, so each step has to be either repeated or undone. */
    CsiRecord inBoot(String id) {
        UnaryOperator<Progress> doubt = it -> it == Progress.DONE && !id.equals(bootId) ? Progress.UNCERTAIN : it;
        return new CsiRecord(
                driver,
                handle,
                block,
                attached,
                id,
                stagingPath,
                doubt.apply(staging),
                publications.stream()
                        .map(it -> it.at(doubt.apply(it.progress())))
                        .toList());
    }
}
