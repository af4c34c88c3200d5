package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Collects the cgroups and files of pods that the agent does not know. */
final class Orphans {
    private static final Duration INTERVAL = Duration.ofMinutes(1);
    private static final Duration WHILE_DYING = Duration.ofMillis(100);

    /** A process stuck in the kernel cannot be killed, and must not keep the node from working. */
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private final Dependencies deps;
    private final PodStore store;
    private final Managers managers;
    private Moment givesUpAt;
    private Moment nextAt;
    private boolean clearedOnce;

    private final Set<String> reported = new HashSet<>();

    Orphans(Dependencies deps, PodStore store, Managers managers) {
        this.managers = managers;
        this.deps = deps;
        this.store = store;
        this.nextAt = deps.now();
        this.givesUpAt = nextAt.plus(TIMEOUT);
    }

    /** An orphan may be a copy of a pod that is about to start, so at start-up nothing starts until they are gone. */
    boolean holdsBackStarts(Moment now) {
        return !clearedOnce && now.isBefore(givesUpAt);
    }

    /** Returns when to be called again. */
    Moment collect(Moment now) {
        if (store.orphansDue) {
            store.orphansDue = false;
            clearedOnce = false;
            givesUpAt = now.plus(TIMEOUT);
        } else if (now.isBefore(nextAt)) {
            return nextAt;
        }
        try {
            if (removeCgroups()) {
                clearedOnce = true;
                removeFiles();
            }
        } catch (IOException | RuntimeException e) {
            if (!holdsBackStarts(now)) {
                deps.failure("Cannot collect orphans: ", e);
            }
        }
        nextAt = now.plus(holdsBackStarts(now) ? WHILE_DYING : INTERVAL);
        return nextAt;
    }

    private boolean removeCgroups() throws IOException {
        store.unclaimedRuns.values().removeIf(runs -> !mayBeWanted(runs.get(0).id()));
        Set<CgroupPath> known =
                store.all().stream().map(PodEntry::cgroup).collect(Collectors.toCollection(HashSet::new));
        store.unclaimedRuns.forEach((uid, runs) -> {
            Arrays.stream(QosClass.values())
                    .forEach(qos -> known.add(store.layout().pod(qos, uid)));
            if (reported.add(uid)) {
                String lost = "the state of pod " + runs.get(0).id().pod()
                        + " is lost; it is left as it is until a source names it, or all can be read";
                Optional<String> unreadable =
                        store.sources.local().undecided().origins().stream().min(String::compareTo);
                String hint = unreadable.map(it -> " (" + it + " cannot)").orElse("");
                deps.events().stateWarning(lost + hint);
            }
        });
        boolean all = true;
        for (QosClass qos : QosClass.values()) {
            for (CgroupPath child : deps.cgroups().children(store.layout().tier(qos))) {
                if (CgroupLayout.isPod(child) && !known.contains(child)) {
                    all &= remove(child);
                }
            }
        }
        return all;
    }

    /** Unknown is not gone: a source that cannot be read now may name this pod. */
    private boolean mayBeWanted(ContainerId id) {
        return !store.draining
                && store.find(id.pod())
                        .filter(entry -> entry.state().source() == SourceKind.LOCAL)
                        .isEmpty()
                && store.sources.all().stream().anyMatch(source -> source.mayName(id.podUid(), id.pod()));
    }

    private boolean remove(CgroupPath orphan) throws KernelException {
        boolean removed = deps.cgroups().kill(orphan) && deps.cgroups().removeIfVacated(orphan);
        if (removed) {
            deps.events().normal(deps.events().node(), "Removed", "Removed " + orphan + ", which belonged to no pod");
        }
        return removed;
    }

    private void removeFiles() throws IOException {
        Set<String> known = new HashSet<>(deps.checkpoints().retired());
        known.addAll(store.unclaimedRuns.keySet());
        store.all().forEach(entry -> known.add(entry.uid()));
        for (ResourceManager manager : managers.resources()) {
            for (String uid : manager.recover()) {
                if (!known.contains(uid)) {
                    String what = "Cannot remove what is left of pod " + uid + ": ";
                    deps.onLoop(manager.release(uid, StopKind.FINAL), nothing -> {}, e -> deps.failure(what, e));
                }
            }
        }
        for (ContainerRuntime runtime : deps.runtimes().all()) {
            for (String uid : runtime.podUids()) {
                if (!known.contains(uid)) {
                    runtime.forgetPod(uid);
                }
            }
        }
    }
}
