package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Restarts;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.time.Moment;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Has the managers and the runtime prepare containers, follows a pod's sandbox, and releases it all when the pod stops. */
record SandboxSteps(Dependencies deps, PodStore store, Managers managers) {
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

        void waitFor(String what, Moment now) {
            if (!what.equals(waitingFor)) {
                waitingFor = what;
                since = now;
            }
        }

        boolean isUnderWay() {
            return !done;
        }

        /** What the container's status says meanwhile. */
        Optional<StatusReason> shown(Moment now) {
            if (done || waitingFor.isEmpty()) {
                return Optional.empty();
            }
            String waited = GoDuration.format(now.since(since).truncatedTo(ChronoUnit.SECONDS));
            return Optional.of(new StatusReason("ContainerCreating", waitingFor + " for " + waited));
        }
    }

    PodContext context(PodEntry entry) {
        return context(entry, entry.pod());
    }

    /** As if it were another version. */
    PodContext context(PodEntry entry, Pod pod) {
        long memoryBytes = entry.plan().limits().memoryBytes();
        return new PodContext(
                entry.uid(),
                pod,
                store.sources.runtimeClassOf(pod).map(RuntimeClass::handler).orElse(""),
                entry.cgroup(),
                memoryBytes == 0 ? Limit.UNLIMITED : Limit.of(memoryBytes),
                store.sources.objectsOf(pod),
                store.sources
                        .of(SourceKind.of(pod))
                        .snapshot()
                        .storage()
                        .onNode(store.policy().name(), store.admitHandlers().labels()),
                store.serviceNamesOf(pod),
                store.config().images().dns(),
                store.policy().facts(),
                PodChanges.hasInstanceToReplace(entry.state().containers()));
    }

    /** Whether the container has been prepared since it last started. It has to be again for the next start. */
    boolean takeReady(PodEntry entry, String name) {
        Preparation ready = entry.preparations.remove(name);
        return ready != null && ready.done && entry.hasSandbox();
    }

    void prepare(PodEntry entry, Container spec, Moment now, Consumer<NotReady> failed) {
        String name = spec.name();
        PodContext context = context(entry);
        CompletableFuture<Void> resources = managers.each(manager -> manager.prepare(entry, context, name));
        Preparation mine = new Preparation(entry.pod(), now);
        entry.preparations.put(name, mine);
        Consumer<Throwable> fail = failure -> {
            if (entry.preparations.remove(name, mine)) {
                failed.accept(
                        NotReady.in(failure).orElseGet(() -> NotReady.creating("Failed", Failures.describe(failure))));
            }
        };
        // A runtime that starts a scope in a slice has systemd write that slice's values.
        Runnable inRuntime = () -> prepareInRuntime(entry, context, spec, mine, fail);
        store.whenDone(entry, resources, done -> store.whenSettled(entry, inRuntime), fail);
    }

    private void prepareInRuntime(
            PodEntry entry, PodContext context, Container spec, Preparation mine, Consumer<Throwable> fail) {
        dropOvertaken(entry);
        if (!mine.equals(entry.preparations.get(spec.name()))) {
            return;
        }
        CompletableFuture<Sandbox> work = Futures.orFailed(
                () -> deps.runtimeOf(entry).prepare(context, spec, progress(entry, spec.name(), mine)));
        mine.work = work;
        Consumer<Sandbox> prepared = sandbox -> {
            mine.done = true;
            entry.needsNames |= !context.services().equals(store.serviceNamesOf(entry.pod()));
            if (mine.equals(entry.preparations.get(spec.name()))) {
                follow(entry, sandbox);
            }
        };
        store.whenDone(entry, work, prepared, fail);
    }

    private ContainerRuntime.Progress progress(PodEntry entry, String name, Preparation preparation) {
        Subject subject = entry.subject(name);
        return new ContainerRuntime.Progress() {
            @Override
            public void event(String reason, String message) {
                deps.events().normal(subject, reason, message);
            }

            @Override
            public void sandboxReady(Sandbox sandbox) {
                store.mailboxOf(entry).execute(() -> {
                    if (preparation.equals(entry.preparations.get(name))) {
                        follow(entry, sandbox);
                    }
                });
            }

            @Override
            public void ignores(String field) {
                store.mailboxOf(entry).execute(() -> {
                    if (entry.isFirstWarning(field)) {
                        entry.warning("FieldsIgnored", "The container runtime ignores " + field);
                    }
                });
            }

            @Override
            public void waitingFor(String what) {
                store.mailboxOf(entry).execute(() -> {
                    preparation.waitingFor = what;
                    preparation.since = deps.now();
                    if (preparation.equals(entry.preparations.get(name))) {
                        entry.startProblems.remove(name);
                    }
                });
            }
        };
    }

    /** Takes over the sandbox that an earlier agent made. */
    void recover(PodEntry entry) {
        CompletableFuture<Optional<Sandbox>> found = deps.runtimeOf(entry)
                .recoverSandbox(context(entry), entry.state().hasInstances());
        if (found.isDone() && !found.isCompletedExceptionally()) {
            // At once, or the pod would be reported without its address.
            found.join().ifPresent(sandbox -> follow(entry, sandbox));
            return;
        }
        store.whenDone(
                entry,
                found,
                sandbox -> sandbox.filter(any -> entry.state().hasInstances()).ifPresent(it -> {
                    follow(entry, it);
                    entry.needsNames = !store.serviceNamesOf(entry.pod()).equals(ServiceNames.NONE);
                }),
                failure -> entry.failure("Cannot restore the record of its sandbox: ", failure));
    }

    private void follow(PodEntry entry, Sandbox sandbox) {
        if (entry.sandbox.filter(known -> known.id().equals(sandbox.id())).isPresent()) {
            return;
        }
        entry.sandbox.ifPresent(old -> lose(entry, old));
        entry.sandbox = Optional.of(sandbox);
        entry.addresses = sandbox.addresses();
        store.whenDone(entry, sandbox.lost(), nothing -> lose(entry, sandbox), never -> {});
    }

    /** Its containers are left in namespaces that no new one can join. */
    private void lose(PodEntry entry, Sandbox sandbox) {
        if (!entry.sandbox.equals(Optional.of(sandbox))) {
            return;
        }
        entry.sandbox = Optional.empty();
        if (!PodPhases.isWindingDown(entry.state())) {
            entry.warning("SandboxChanged", "Its sandbox has ended; stopping its containers");
            store.update(entry, state -> Restarts.inNewSandbox(state, deps.now()));
        }
    }

    /** Passes on changes of the spec, of the objects that it refers to, and of the names of Services. */
    void sync(PodEntry entry) {
        dropOvertaken(entry);
        if (entry.needsNames && entry.hasSandbox()) {
            entry.needsNames = false;
            deps.onLoop(deps.runtimeOf(entry).refreshNames(context(entry)), nothing -> {}, failure -> {
                entry.needsNames = true;
                String message = "Cannot give it the names of Services: " + Failures.describe(failure);
                if (entry.isFirstWarning(message)) {
                    entry.warning("FailedToUpdateNames", message);
                }
            });
        }
        if (entry.needsRefresh && entry.hasSandbox() && !PodPhases.isWindingDown(entry.state())) {
            // A volume that only the old containers use is removed once they have ended.
            entry.needsRefresh = PodChanges.hasInstanceToReplace(entry.state().containers());
            // The next poll tries again. A message would bring on a sync, and with it another try, at once.
            deps.onLoop(managers.each(manager -> manager.refresh(context(entry))), nothing -> {}, failure -> {
                entry.needsRefresh = true;
                entry.warning("FailedMount", Failures.describe(failure) + "; the volume keeps its last content");
            });
        }
    }

    /** Drops the preparations that an edit or the pod's termination has overtaken. */
    private static void dropOvertaken(PodEntry entry) {
        entry.preparations.values().removeIf(preparation -> {
            boolean overtaken = PodPhases.isWindingDown(entry.state()) || !preparation.pod.hasSpecOf(entry.pod());
            if (overtaken) {
                preparation.work.cancel(true);
            }
            return overtaken;
        });
    }

    /** Whether it has a container, a cgroup or a sandbox, or one is on its way. */
    boolean isSetUp(PodEntry entry) {
        return entry.state().hasInstances()
                || !entry.preparations.isEmpty()
                || deps.cgroups().exists(entry.cgroup())
                || needsStop(entry);
    }

    boolean needsStop(PodEntry entry) {
        String uid = entry.uid();
        return entry.hasSandbox() || managers.hold(uid) || deps.runtimeOf(entry).hasSandbox(uid);
    }

    /** Says whether there is nothing left to wait for. */
    boolean stop(PodEntry entry) {
        entry.sandbox = Optional.empty();
        if (!entry.stoppingSandbox && needsStop(entry)) {
            CompletableFuture<Void> work =
                    managers.stop(deps.runtimeOf(entry), entry.uid(), StopKind.of(entry.state()));
            entry.stoppingSandbox = true;
            // Only a success wakes the pod, so that a failure is tried again after a pause.
            Consumer<Void> stopped = nothing -> {
                entry.stoppingSandbox = false;
                store.wake(entry);
            };
            deps.onLoop(work, stopped, failure -> {
                entry.stoppingSandbox = false;
                String why = Failures.describe(failure);
                entry.warning("FailedKillPod", "Cannot remove its sandbox, and will keep trying: " + why);
            });
        }
        return !entry.stoppingSandbox;
    }
}
