package io.cglet.agent.managers.volume;

import io.cglet.agent.managers.volume.CsiRecord.Progress;
import io.cglet.agent.managers.volume.CsiRecord.Publication;
import io.cglet.agent.model.api.CsiDriverSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Brings one pod's volume from wherever it is to published. Nothing else is done with that volume meanwhile. */
final class CsiSetUp {
    private final CsiContext csi;
    private final CsiUse use;
    private final Path target;
    private final Predicate<String> isReleased;

    /** @param isReleased whether the pod of this UID has stopped */
    CsiSetUp(CsiContext csi, CsiUse use, Predicate<String> isReleased) {
        this.csi = csi;
        this.use = use;
        this.target = csi.folders().targetPath(use);
        this.isReleased = isReleased;
    }

    private Optional<Publication> publication() {
        return csi.records().find(use.id()).flatMap(it -> it.publicationAt(target));
    }

    /** If so, a container can restart while the driver and the API server are away. */
    boolean isDone() throws IOException {
        Publication publication =
                publication().filter(it -> it.progress() == Progress.DONE).orElse(null);
        if (publication != null
                && publication.isMount()
                && !csi.folders().mounter().isMounted(target)) {
            // Someone has unmounted it, and perhaps the staging path too. The pod would write to the folder below.
            csi.records()
                    .update(
                            use.id(),
                            it -> it.with(publication.at(Progress.UNCERTAIN))
                                    .withStaging(it.staging() == Progress.NONE ? Progress.NONE : Progress.UNCERTAIN));
            return false;
        }
        return publication != null;
    }

    boolean isRenewed() {
        return publication().filter(Publication::isRenewed).isPresent();
    }

    /** For one that is done, this publishes it again. */
    CompletableFuture<Void> run() throws IOException {
        CsiRequests requests = new CsiRequests(use, csi.drivers().require(use.driver()));
        return csi.then(csi.cluster().thenCompose(api -> api.driverSpec(use.driver())), spec -> {
            reserve(spec);
            CompletableFuture<Map<String, String>> attachment =
                    csi.recordOf(use).attached()
                            ? csi.cluster().thenCompose(api -> api.attachment(use.driver(), use.handle()))
                            : CompletableFuture.completedFuture(Map.of());
            return attachment.thenCompose(
                    context -> stage(requests, context).thenCompose(staged -> publish(requests, spec, context)));
        });
    }

    /** With the record, the volume is reported in use. */
    private void reserve(CsiDriverSpec spec) throws IOException {
        if (!spec.lifecycleModes().contains(use.lifecycleMode())) {
            throw new IOException("the driver " + use.driver() + " takes no " + use.lifecycleMode()
                    + " volumes; see volumeLifecycleModes in its CSIDriver object");
        }
        CsiRecord record = csi.records()
                .find(use.id())
                .orElseGet(() -> new CsiRecord(
                        use.driver(),
                        use.handle(),
                        use.block(),
                        spec.attachRequired() && !use.volume().isInline(),
                        csi.bootId(),
                        csi.folders().stagingPath(use).toString(),
                        Progress.NONE,
                        List.of()));
        if (record.block() != use.block()) {
            throw new IOException("another pod has it in the other volumeMode");
        }
        for (Publication other : record.publications()) {
            boolean hasLeft = other.progress() == Progress.NONE && isReleased.test(other.podUid());
            if ((use.forOnePod() || other.forOnePod()) && !other.podUid().equals(use.podUid()) && !hasLeft) {
                throw new IOException("it is ReadWriteOncePod, and pod " + other.pod() + " has it");
            }
        }
        csi.records()
                .save(
                        publication().isPresent()
                                ? record
                                : record.with(new Publication(
                                        use.podUid(),
                                        use.pod().key(),
                                        use.volume().name(),
                                        target.toString(),
                                        use.forOnePod(),
                                        Progress.NONE,
                                        false,
                                        false)));
    }

    private CompletableFuture<Void> stage(CsiRequests requests, Map<String, String> publishContext) {
        CsiRecord before = csi.recordOf(use);
        if (!requests.isStaged() || before.staging() == Progress.DONE) {
            return CsiContext.done();
        }
        return csi.then(csi.secret(use.volume().secrets().stage()), secrets -> {
            csi.records().save(before.withStaging(Progress.UNCERTAIN));
            csi.folders().makeStaging(use, Path.of(before.stagingPath()));
            var call = requests.driver().call(CsiDriver.STAGE, requests.stage(before, publishContext, secrets));
            return csi.then(revertedIfRefused(call, before, Path.of(before.stagingPath())), staged -> {
                csi.records().save(before.withStaging(Progress.DONE));
                return CsiContext.done();
            });
        });
    }

    private CompletableFuture<Void> publish(
            CsiRequests requests, CsiDriverSpec spec, Map<String, String> publishContext) {
        CompletableFuture<Optional<String>> tokens = spec.tokenRequests().isEmpty()
                ? CompletableFuture.completedFuture(Optional.empty())
                : csi.cluster()
                        .thenCompose(api -> api.tokens(use.pod(), spec.tokenRequests()))
                        .thenApply(Optional::of);
        CsiRecord before = csi.recordOf(use);
        Publication publication = publication().orElseThrow();
        boolean isRenewal = publication.progress() == Progress.DONE;
        var request = csi.secret(use.volume().secrets().publish())
                .thenCombine(
                        tokens,
                        (secrets, json) -> requests.publish(before, target, spec, publishContext, secrets, json));
        return csi.then(request, whole -> {
            if (!isRenewal) {
                csi.records().save(before.with(publication.at(Progress.UNCERTAIN)));
                csi.folders().makeTarget(use, target);
            }
            return csi.then(
                    revertedIfRefused(requests.driver().call(CsiDriver.PUBLISH, whole), before, target), published -> {
                        // A runtime would make a folder in its place, and the pod would write to the node's disk.
                        if (Files.notExists(target)) {
                            throw new IOException("NodePublishVolume succeeded, but there is nothing at " + target);
                        }
                        // A renewal may bring new files to an inline volume, and a persistent one may be far too large
                        // to go through.
                        if (!isRenewal || use.volume().isInline()) {
                            giveToGroup(requests.group(spec.fsGroupPolicy()));
                        }
                        csi.records()
                                .save(before.with(publication.done(
                                        csi.folders().mounter().isMounted(target), spec.requiresRepublish())));
                        return CsiContext.done();
                    });
        });
    }

    /** A driver that refuses a volume may refuse to undo it too. An earlier call that got no answer stays uncertain. */
    private <T> CompletableFuture<T> revertedIfRefused(CompletableFuture<T> call, CsiRecord before, Path path) {
        return csi.orElse(call, failure -> {
            if (CsiDriver.isFinal(failure) && !csi.folders().mounter().hasMountWithin(path)) {
                csi.records().save(before);
            }
            return CompletableFuture.failedFuture(failure);
        });
    }

    private void giveToGroup(Optional<FsGroup> group) throws IOException {
        if (group.isPresent()
                && !(use.pod().spec().securityContext().fsGroupOnRootMismatch()
                        && group.get().hasTopOf(target))) {
            group.get().give(target.toRealPath());
        }
    }
}
