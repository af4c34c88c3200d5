package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Finds out, before a pod is stopped for a new template, whether the node would take that and has its images. */
final class TemplateCheck {
    private final Dependencies deps;
    private final PodStore store;
    private final Runnable changed;
    private Optional<CompletableFuture<Void>> pull = Optional.empty();
    private Optional<Moment> retryAt = Optional.empty();
    private boolean passed;
    private String waitsFor = "";

    /** {@code changed} is called on the loop when {@link #advance} has more to do. */
    TemplateCheck(Dependencies deps, PodStore store, Runnable changed) {
        this.deps = deps;
        this.store = store;
        this.changed = changed;
    }

    boolean hasPassed() {
        return passed;
    }

    /** Why it has not. */
    Optional<String> waitsFor() {
        return Optional.of(waitsFor).filter(why -> !passed && !why.isEmpty());
    }

    Optional<Moment> retryAt() {
        return retryAt;
    }

    /** {@code next} is a running pod's context with the new template in it. */
    void advance(PodContext next, Subject subject, Moment now) {
        if (passed || pull.isPresent() || retryAt.filter(now::isBefore).isPresent()) {
            return;
        }
        retryAt = Optional.empty();
        Pod pod = next.pod();
        // An edit of a Pod goes through admission by itself.
        Optional<String> refusal = subject.kind().equals(Workload.Kind.POD.toString())
                ? Optional.empty()
                : new Assessor(deps, store).permanentRefusal(pod);
        Optional<ImageService> images =
                deps.runtimes().images().filter(any -> !deps.runtimes().isHostPod(pod));
        if (refusal.isPresent()) {
            fail(subject, "InvalidManifest", refusal.get(), NotReady.USUAL_RETRY);
        } else if (images.isEmpty()) {
            passed = true;
        } else {
            pull(images.get(), next, subject);
        }
    }

    private void pull(ImageService images, PodContext next, Subject subject) {
        waitsFor = waitsFor.isEmpty() ? "its images are being pulled" : waitsFor;
        CompletableFuture<Void> work = Futures.orFailed(
                () -> images.pull(next, (reason, message) -> deps.events().normal(subject, reason, message)));
        pull = Optional.of(work);
        deps.onLoop(
                work,
                done -> {
                    passed = true;
                    changed.run();
                },
                failure -> {
                    pull = Optional.empty();
                    if (!work.isCancelled()) {
                        Optional<NotReady> known = NotReady.in(failure);
                        fail(
                                subject,
                                known.map(NotReady::eventReason).orElse("Failed"),
                                known.map(it -> it.statusReason().message())
                                        .orElseGet(() -> Failures.describe(failure)),
                                known.map(NotReady::retryIn).orElse(NotReady.USUAL_RETRY));
                        changed.run();
                    }
                });
    }

    private void fail(Subject subject, String reason, String message, Duration retryIn) {
        if (!message.equals(waitsFor)) {
            deps.events().warning(subject, reason, "The update waits, and nothing is stopped for it: " + message);
        }
        waitsFor = message;
        retryAt = Optional.of(deps.now().plus(retryIn));
    }

    void cancel() {
        pull.ifPresent(work -> work.cancel(true));
    }
}
