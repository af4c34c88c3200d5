package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.policy.adjust.Activity;
import io.cglet.agent.policy.adjust.Hogs;
import io.cglet.agent.policy.adjust.Hold;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** {@code cglet/protect}. With no agent nothing stays held back. */
final class Protection implements Adjuster {
    private static final Duration INTERVAL = Duration.ofMillis(500);

    private record Key(PodEntry pod, Pressure.Resource resource) {
        String name() {
            return pod.state().key().toString();
        }
    }

    private record Guard(Hold hold, Map<PodEntry, Hogs.Hog> hogs) {}

    private final Adjustments adjustments;
    private final Map<Key, Guard> guards = new HashMap<>();

    // A cgroup has a rate once it has been read twice in a row.
    private Map<CgroupPath, Activity> earlier = Map.of();
    private Map<CgroupPath, Activity> latest = new HashMap<>();
    private Duration elapsed = INTERVAL;
    private Moment readAt;

    Protection(Adjustments adjustments) {
        this.adjustments = adjustments;
        this.readAt = adjustments.deps.now();
    }

    @Override
    public Optional<Moment> sync(Map<PodEntry, AdjustmentAnnotations> pods, Moment now) {
        Set<Key> wanted = new LinkedHashSet<>();
        pods.forEach((pod, asked) -> asked.protect().stream()
                .filter(any -> pod.state().hasInstances())
                .forEach(resource -> wanted.add(new Key(pod, resource))));
        for (Key gone :
                guards.keySet().stream().filter(key -> !wanted.contains(key)).toList()) {
            release(gone, Objects.requireNonNull(guards.remove(gone)), "has stopped, or no longer asks for it");
        }
        if (wanted.isEmpty()) {
            latest.clear();
            return Optional.empty();
        }
        if (!now.isBefore(readAt.plus(INTERVAL))) {
            elapsed = now.since(readAt);
            readAt = now;
            earlier = latest;
            latest = new HashMap<>();
            for (Key key : wanted) {
                Guard guard = guards.computeIfAbsent(
                        key, any -> new Guard(new Hold(key.resource(), now), new LinkedHashMap<>()));
                activityOf(key.pod()).ifPresent(own -> check(key, guard, own, now));
            }
        }
        return Optional.of(readAt.plus(INTERVAL));
    }

    private Optional<Activity> activityOf(PodEntry pod) {
        return activity(
                pod.cgroup(), pod.runs().keySet().stream().map(pod::cgroupOf).toList());
    }

    private Optional<Activity> activity(CgroupPath cgroup, List<CgroupPath> below) {
        return Optional.ofNullable(latest.computeIfAbsent(
                        cgroup, any -> adjustments.meter.activity(cgroup, below).orElse(null)))
                .flatMap(total -> Optional.ofNullable(earlier.get(cgroup)).map(before -> total.minus(before, elapsed)));
    }

    private void check(Key key, Guard guard, Activity own, Moment now) {
        Hold hold = guard.hold();
        boolean stalled = hold.isStalled(own, now);
        // One that is to stop needs its time for that.
        guard.hogs().keySet().stream()
                .filter(hog -> !mayHold(hog, key))
                .toList()
                .forEach(hog -> {
                    guard.hogs().remove(hog);
                    letGo(hog, key, "no longer competes with it");
                });
        if (hold.halvings() > 0) {
            boolean presses = false;
            for (Map.Entry<PodEntry, Hogs.Hog> hog : guard.hogs().entrySet()) {
                Optional<Activity> activity = activityOf(hog.getKey());
                presses |= activity.filter(it ->
                                Hogs.presses(it, hog.getValue().held(key.resource(), hold.halvings(), key.name())))
                        .isPresent();
                activity.filter(any -> !stalled)
                        .ifPresent(it -> hog.setValue(hog.getValue().following(it)));
            }
            hold.update(own, presses, now);
            if (hold.halvings() == 0) {
                release(key, guard, hold.whyReleased());
                return;
            }
        }
        // The sum spares a reading of every pod while none of them is busy, as when this one only waits for its own IO.
        Optional<Activity> others =
                activity(adjustments.deps.subtree().root(), List.of()).map(all -> all.minus(own, elapsed));
        if (stalled && others.filter(it -> Hogs.isHog(key.resource(), it, own)).isPresent()) {
            for (PodEntry pod : adjustments.store.all()) {
                if (!guard.hogs().containsKey(pod) && mayHold(pod, key)) {
                    activityOf(pod)
                            .filter(it -> Hogs.isHog(key.resource(), it, own))
                            .ifPresent(it -> guard.hogs().put(pod, Hogs.Hog.of(it, own)));
                }
            }
        }
        if (hold.halvings() == 0 && !guard.hogs().isEmpty()) {
            hold.begin(own, now);
        }
        guard.hogs()
                .forEach((pod, hog) ->
                        adjustments.put(pod, hog.held(key.resource(), hold.halvings(), key.name()), Optional.of("")));
    }

    private boolean mayHold(PodEntry pod, Key key) {
        return adjustments.store.contains(pod)
                && pod.state().hasInstances()
                && pod.state().termination().isEmpty()
                && Hogs.yields(pod.podInfo(), key.pod().podInfo());
    }

    private void release(Key key, Guard guard, String why) {
        guard.hogs().keySet().forEach(pod -> letGo(pod, key, why));
        guard.hogs().clear();
    }

    private void letGo(PodEntry pod, Key key, String why) {
        String resource = key.resource().name().toLowerCase(Locale.ROOT);
        Class<? extends Adjustment.Held> kind = switch (key.resource()) {
            case CPU -> Adjustment.HeldCpu.class;
            case MEMORY -> Adjustment.HeldMemory.class;
            case IO -> Adjustment.HeldIo.class;
        };
        adjustments.drop(
                pod,
                kind,
                key.name(),
                Optional.of(AdjustmentAnnotations.PROTECT + " no longer holds back its " + resource + ", since "
                        + key.name() + " " + why));
    }
}
