package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.managers.volume.KeptVolumes;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.time.Moment;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** For pods from images: readies containers to start, keeps volumes up to date, and follows and stops the sandbox. */
record SandboxSteps(Dependencies deps, PodStore store) {

    /** A container that is being readied, for that version of its pod. */
    static final class Preparation {
        private final Pod pod;
        private CompletableFuture<?> work = new CompletableFuture<>();
        private boolean done;
        private String waitingFor = "";
        private Moment since;

        private Preparation(Pod pod, Moment now) {
            this.pod = pod;
            this.since = now;
        }

        boolean isUnderWay() {
            return !done;
        }

        /** What the container's status says meanwhile. */
        Optional<StatusReason> shown(Moment now) {
            return done || waitingFor.isEmpty()
                    ? Optional.empty()
                    : Optional.of(new StatusReason(
                            "ContainerCreating",
                            waitingFor + " for "
                                    + GoDuration.format(now.since(since).truncatedTo(ChronoUnit.SECONDS))));
        }
    }

    PodContext context(PodEntry entry) {
        Pod pod = entry.state.pod();
        return new PodContext(
                entry.state.uid(),
                pod,
                store.runtimeClassOf(pod).map(RuntimeClass::handler).orElse(""),
                entry.cgroup,
                entry.plan.limits().memoryBytes() == 0
                        ? Limit.UNLIMITED
                        : Limit.of(entry.plan.limits().memoryBytes()),
                store.objectsOf(entry),
                store.policy.facts(),
                PodChanges.hasInstanceToReplace(entry.state.containers()));
    }

    /** Whether the container has been readied since it last started. It has to be again for the next start. */
    boolean takeReady(PodEntry entry, String name) {
        Preparation ready = entry.preparations.remove(name);
        return ready != null && ready.done && entry.sandbox.isPresent();
    }

    void prepare(PodEntry entry, ImageRuntime images, Container spec, Moment now, Consumer<NotReady> failed) {
        String name = spec.name();
        Preparation mine = new Preparation(entry.state.pod(), now);
        entry.preparations.put(name, mine);
        Consumer<Throwable> fail = failure -> {
            if (entry.preparations.remove(name, mine)) {
                failed.accept(
                        NotReady.in(failure).orElseGet(() -> NotReady.creating("Failed", Failures.describe(failure))));
                store.wake(entry);
            }
        };
        // A runtime that starts a scope in a slice has systemd write that slice's values.
        deps.whenSettled(() -> {
            if (!mine.equals(entry.preparations.get(name))) {
                return;
            }
            CompletableFuture<Sandbox> work = images.prepare(context(entry), spec, progress(entry, name, mine));
            mine.work = work;
            deps.onLoop(
                    work,
                    sandbox -> {
                        mine.done = true;
                        if (mine.equals(entry.preparations.get(name))) {
                            follow(entry, sandbox);
                        }
                    },
                    fail);
        });
    }

    private ImageRuntime.Progress progress(PodEntry entry, String name, Preparation preparation) {
        Subject subject = entry.subject(name);
        return new ImageRuntime.Progress() {
            @Override
            public void event(String reason, String message) {
                deps.events().normal(subject, reason, message);
            }

            @Override
            public void waitingFor(String what) {
                deps.loop().execute(() -> {
                    preparation.waitingFor = what;
                    preparation.since = deps.clock().now();
                    entry.startProblems.remove(name);
                });
            }
        };
    }

    void follow(PodEntry entry, Sandbox sandbox) {
        store.wake(entry);
        if (entry.sandbox.equals(Optional.of(sandbox))) {
            return;
        }
        entry.sandbox.ifPresent(old -> lose(entry, old));
        entry.sandbox = Optional.of(sandbox);
        entry.addresses = sandbox.addresses();
        deps.onLoop(sandbox.lost(), nothing -> lose(entry, sandbox), never -> {});
    }

    /** Its containers are left in namespaces that no new one can join. */
    private void lose(PodEntry entry, Sandbox sandbox) {
        if (!entry.sandbox.equals(Optional.of(sandbox))) {
            return;
        }
        entry.sandbox = Optional.empty();
        store.wake(entry);
        if (PodPhases.isWindingDown(entry.state)) {
            return;
        }
        deps.events().warning(entry.subject(), "SandboxChanged", "Its sandbox has ended; stopping its containers");
        entry.state = Restarts.inNewSandbox(entry.state, deps.clock().now());
    }

    /** Drops preparations that an edit or the pod's end has overtaken, and passes on changes to what volumes show. */
    void keep(PodEntry entry) {
        Optional<ImageRuntime> images = deps.runtimes().imagesFor(entry.state.pod());
        if (images.isEmpty()) {
            return;
        }
        entry.preparations.values().removeIf(preparation -> {
            boolean overtaken =
                    PodPhases.isWindingDown(entry.state) || !PodChanges.sameSpec(preparation.pod, entry.state.pod());
            if (overtaken) {
                preparation.work.cancel(true);
            }
            return overtaken;
        });
        if (entry.volumesStale && entry.sandbox.isPresent() && !PodPhases.isWindingDown(entry.state)) {
            // A volume that only the old containers use is removed once they have ended.
            entry.volumesStale = PodChanges.hasInstanceToReplace(entry.state.containers());
            deps.onLoop(images.get().refresh(context(entry)), nothing -> {}, failure -> {
                entry.volumesStale = true;
                deps.events()
                        .warning(
                                entry.subject(),
                                "FailedMount",
                                Failures.describe(failure) + "; the volume keeps its last content");
            });
        }
    }

    /** A pod that is evicted for the disk loses its files later, together with its logs. */
    private static KeptVolumes keptVolumes(PodState pod) {
        if (pod.isTerminating(Termination.Cause.RECREATED)) {
            return KeptVolumes.ALL;
        }
        return pod.comesBack() || pod.isTerminating(Termination.Cause.SHUTDOWN)
                ? KeptVolumes.ON_DISK
                : KeptVolumes.NONE;
    }

    /** Always false: the step is over when the runtime holds nothing more, which the next look shows. */
    boolean stop(PodEntry entry) {
        if (!entry.stoppingSandbox) {
            entry.stoppingSandbox = true;
            entry.sandbox = Optional.empty();
            ImageRuntime images = deps.runtimes().imagesFor(entry.state.pod()).orElseThrow();
            deps.onLoop(
                    images.stop(entry.state.uid(), keptVolumes(entry.state)),
                    nothing -> {
                        entry.stoppingSandbox = false;
                        store.wake(entry);
                    },
                    failure -> {
                        entry.stoppingSandbox = false;
                        deps.events()
                                .warning(
                                        entry.subject(),
                                        "FailedKillPod",
                                        "Cannot remove its sandbox, and will keep trying: "
                                                + Failures.describe(failure));
                    });
        }
        return false;
    }
}
