package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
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

    private record Key(Adjustable workload, Pressure.Resource resource) {
        String name() {
            return workload.name();
        }
    }

    private record Guard(Hold hold, Map<Adjustable, Hogs.Hog> hogs) {}

    private final Adjustments adjustments;
    private final Map<Key, Guard> guards = new HashMap<>();

    // A cgroup has a rate once it has been read twice in a row.
    private Map<CgroupPath, Activity> earlier = Map.of();
    private Map<CgroupPath, Activity> latest = new HashMap<>();
    private Duration elapsed = INTERVAL;
    private Moment readAt;

    Protection(Adjustments adjustments) {
        this.adjustments = adjustments;
        this.readAt = adjustments.context.clock().now();
    }

    @Override
    public Optional<Moment> sync(Map<Adjustable, AdjustmentAnnotations> asking, Moment now) {
        Set<Key> wanted = new LinkedHashSet<>();
        asking.forEach((workload, asked) -> asked.protect().stream()
                .filter(any -> workload.isRunning())
                .forEach(resource -> wanted.add(new Key(workload, resource))));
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
                activityOf(key.workload()).ifPresent(own -> check(key, guard, own, now));
            }
        }
        return Optional.of(readAt.plus(INTERVAL));
    }

    private Optional<Activity> activityOf(Adjustable workload) {
        return activity(
                workload.cgroup(),
                workload.parts().stream()
                        .filter(it -> it.run().isPresent())
                        .map(Adjustable.Part::cgroup)
                        .filter(it -> !it.equals(workload.cgroup()))
                        .toList());
    }

    private Optional<Activity> activity(CgroupPath cgroup, List<CgroupPath> below) {
        return Optional.ofNullable(latest.computeIfAbsent(
                        cgroup, any -> adjustments.meter.activity(cgroup, below).orElse(null)))
                .flatMap(total -> Optional.ofNullable(earlier.get(cgroup)).map(before -> total.minus(before, elapsed)));
    }

    private void check(Key key, Guard guard, Activity own, Moment now) {
        Hold hold = guard.hold();
        boolean stalled = hold.isStalled(own, now)
                && !(key.resource() == Pressure.Resource.IO
                        && own.isAtIoLimit(key.workload().ioLimits()));
        guard.hogs().keySet().stream()
                .filter(hog -> !mayHold(hog, key))
                .toList()
                .forEach(hog -> {
                    guard.hogs().remove(hog);
                    letGo(hog, key, "no longer competes with it");
                });
        if (hold.halvings() > 0) {
            boolean presses = false;
            boolean mayGrow = hold.letsHeapsGrow(stalled, now);
            for (Map.Entry<Adjustable, Hogs.Hog> hog : guard.hogs().entrySet()) {
                Optional<Activity> activity = activityOf(hog.getKey());
                presses |= activity.filter(it ->
                                Hogs.presses(it, hog.getValue().held(key.resource(), hold.halvings(), key.name())))
                        .isPresent();
                activity.filter(any -> mayGrow)
                        .ifPresent(it -> hog.setValue(hog.getValue().following(it)));
            }
            hold.update(own, presses, now);
            if (hold.halvings() == 0) {
                release(key, guard, hold.whyReleased());
                return;
            }
        }
        if (stalled) {
            adjustments.kinds.stream()
                    .filter(kind -> mayHaveHog(kind, key, own))
                    .flatMap(Adjustables::all)
                    .filter(other -> !guard.hogs().containsKey(other) && mayHold(other, key))
                    .toList()
                    .forEach(other -> activityOf(other)
                            .filter(it -> Hogs.isHog(key.resource(), it, own))
                            .ifPresent(it -> guard.hogs().put(other, Hogs.Hog.of(it, own))));
        } else {
            // So that they have a rate by the time of a stall.
            adjustments.kinds.forEach(kind -> kind.commonCgroup().ifPresent(it -> activity(it, List.of())));
        }
        if (hold.halvings() == 0 && !guard.hogs().isEmpty()) {
            hold.begin(own, now);
        }
        guard.hogs()
                .forEach((workload, hog) -> adjustments.put(
                        workload, hog.held(key.resource(), hold.halvings(), key.name()), Optional.of("")));
    }

    /** The sum spares a reading of every pod while none of them is busy, as when this one only waits for its own IO. */
    private boolean mayHaveHog(Adjustables kind, Key key, Activity own) {
        return kind.commonCgroup().stream()
                .allMatch(common -> activity(common, List.of())
                        .map(all -> key.workload().cgroup().startsWith(common) ? all.minus(own, elapsed) : all)
                        .filter(others -> Hogs.isHog(key.resource(), others, own))
                        .isPresent());
    }

    /** To hold back a slice would be to hold back the units in it. */
    private static boolean mayHold(Adjustable other, Key key) {
        CgroupPath guarded = key.workload().cgroup();
        return other.mayBeHeld(key.resource())
                && other.rank().yieldsTo(key.workload().rank())
                && !guarded.startsWith(other.cgroup())
                && !other.cgroup().startsWith(guarded);
    }

    private void release(Key key, Guard guard, String why) {
        guard.hogs().keySet().forEach(hog -> letGo(hog, key, why));
        guard.hogs().clear();
    }

    private void letGo(Adjustable workload, Key key, String why) {
        String resource = key.resource().name().toLowerCase(Locale.ROOT);
        Class<? extends Adjustment.Held> kind = switch (key.resource()) {
            case CPU -> Adjustment.HeldCpu.class;
            case MEMORY -> Adjustment.HeldMemory.class;
            case IO -> Adjustment.HeldIo.class;
        };
        adjustments.drop(
                workload,
                kind,
                key.name(),
                Optional.of(AdjustmentAnnotations.PROTECT + " no longer holds back its " + resource + ", since "
                        + key.name() + " " + why));
    }
}
