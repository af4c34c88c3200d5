package io.cglet.agent.policy.adjust;

import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * Decides how far the hogs are held back for one protected pod and one resource.
 *
 * <p>That the stall has ended is no reason to let go, since the hold is what ended it. So this begins with the deepest
 * hold, sees what a unit of the pod's work then costs in stall, and gives back step by step while that cost stays. Each
 * step that fails makes the next wait longer, so the hold settles.
 */
public final class Hold {
    private static final double STALLED_SHARE = 0.02;
    private static final double STALLED_PER_CPU_TIME = 0.1;
    private static final double IDLE_SHARE = 0.002;
    private static final double HELPED = 0.8;

    /** For the IO that a hog had queued. */
    private static final Duration SETTLE = Duration.ofSeconds(1);

    private static final Duration WINDOW = Duration.ofSeconds(2);

    /** A workload goes on stalling while it reads back what it has lost. */
    private static final Duration MEMORY_WINDOW = Duration.ofSeconds(10);

    private static final Duration FIRST_WAIT = Duration.ofSeconds(2);
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(30);
    private static final Duration SOON = Duration.ofMinutes(1);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(10);

    private final Pressure.Resource resource;
    private int halvings;
    private double costBefore;

    /** Time stands in for work that the kernel does not count, such as IO over NFS. */
    private boolean countsTime;

    private Moment grownAt;
    private OptionalDouble bestCost = OptionalDouble.empty();

    // Since the last change or verdict.
    private double stallSeconds;
    private double work;
    private Duration watched = Duration.ZERO;

    private Moment changedAt;
    private Moment neededAt;
    private Moment pausedUntil;
    private Optional<Moment> releasedAt = Optional.empty();
    private Duration stepWait = FIRST_WAIT;
    private Duration idleWait = FIRST_WAIT;
    private Duration pause = FIRST_PAUSE;
    private String whyReleased = "";

    public Hold(Pressure.Resource resource, Moment now) {
        this.resource = resource;
        changedAt = now;
        neededAt = now;
        grownAt = now;
        pausedUntil = now;
    }

    /** Zero while nothing is held back. */
    public int halvings() {
        return halvings;
    }

    /** Ends a sentence about the protected pod. */
    public String whyReleased() {
        return whyReleased;
    }

    /** Whether hogs are to be looked for. */
    public boolean isStalled(Activity pod, Moment now) {
        Duration stall = pod.stallByOthers(resource);
        return !now.isBefore(pausedUntil)
                && pod.share(stall) >= STALLED_SHARE
                && (resource != Pressure.Resource.CPU
                        || pod.share(stall) >= STALLED_PER_CPU_TIME * pod.share(pod.cpu()));
    }

    /** For a stalled pod beside which hogs were found. */
    public void begin(Activity pod, Moment now) {
        boolean again = releasedAt.filter(at -> now.isBefore(at.plus(SOON))).isPresent();
        stepWait = again ? longer(stepWait, LONGEST_WAIT) : FIRST_WAIT;
        idleWait = again ? longer(idleWait, SOON) : FIRST_WAIT;
        countsTime = resource == Pressure.Resource.IO
                ? pod.operations() == 0
                : pod.cpu().isZero();
        costBefore = cost(seconds(pod.stallByOthers(resource)), workOf(pod));
        bestCost = OptionalDouble.empty();
        neededAt = now;
        grownAt = now;
        change(mostHalvings(), now);
    }

    /** While it holds. {@code hogsPress} is whether any of them would take more. */
    public void update(Activity pod, boolean hogsPress, Moment now) {
        boolean busy = pod.share(pod.stall(resource)) >= IDLE_SHARE
                || (resource == Pressure.Resource.IO ? pod.operations() > 0 : pod.share(pod.cpu()) >= IDLE_SHARE);
        neededAt = busy && hogsPress ? now : neededAt;
        if (!now.isBefore(neededAt.plus(idleWait))) {
            release(busy ? "no longer competes with it" : "has become idle", now);
        } else if (changedAt.plus(SETTLE).isBefore(now)) {
            stallSeconds += seconds(pod.stallByOthers(resource));
            work += workOf(pod);
            watched = watched.plus(pod.span());
            if (watched.compareTo(resource == Pressure.Resource.MEMORY ? MEMORY_WINDOW : WINDOW) >= 0) {
                judge(cost(stallSeconds, work), now);
            }
        }
    }

    /** A heap that may not grow stands still, so it gets a step now and then even while the stall lasts. */
    public boolean letsHeapsGrow(boolean stalled, Moment now) {
        boolean lets = !stalled || !now.isBefore(grownAt.plus(MEMORY_WINDOW));
        grownAt = lets ? now : grownAt;
        return lets;
    }

    private void judge(double cost, Moment now) {
        watchAnew();
        if (bestCost.isEmpty() && cost > HELPED * costBefore) {
            pausedUntil = now.plus(pause);
            pause = longer(pause, LONGEST_WAIT);
            release("stalls as much without it", now);
            return;
        }
        pause = FIRST_PAUSE;
        if (resource == Pressure.Resource.MEMORY) {
            return; // a step that fails would cost the pod its cache, so memory is not given back on trial
        }
        if (halvings == mostHalvings()) {
            bestCost = OptionalDouble.of(cost);
        }
        if (cost > tolerance() * bestCost.orElseThrow() + noise()) {
            stepWait = longer(Collections.max(List.of(stepWait, FIRST_PAUSE)), LONGEST_WAIT);
            change(halvings + 1, now);
        } else if (!now.isBefore(changedAt.plus(stepWait))) {
            change(halvings - 1, now);
            if (halvings == 0) {
                release("no longer stalls", now);
            }
        }
    }

    private void release(String why, Moment now) {
        whyReleased = why;
        releasedAt = Optional.of(now);
        change(0, now);
    }

    private void change(int next, Moment now) {
        halvings = next;
        changedAt = now;
        watchAnew();
    }

    private void watchAnew() {
        stallSeconds = 0;
        work = 0;
        watched = Duration.ZERO;
    }

    /** The kernel lets a tenth of a second's IO through in one burst, and a request that meets that waits for all of it. */
    private int mostHalvings() {
        return resource == Pressure.Resource.IO ? 6 : 5;
    }

    /** For the same reason, a slight rise of IO's mean cost is a steep one of its tail. */
    private double tolerance() {
        return resource == Pressure.Resource.IO ? 1.03 : 1.1;
    }

    /** Operations for IO, and otherwise seconds of CPU time. */
    private double workOf(Activity pod) {
        if (countsTime) {
            return seconds(pod.span());
        }
        return resource == Pressure.Resource.IO ? (double) pod.operations() : seconds(pod.cpu());
    }

    /** A rise of the cost that nobody would notice. */
    private double noise() {
        return resource == Pressure.Resource.IO && !countsTime ? 30e-6 : 0.02;
    }

    private static double cost(double stallSeconds, double work) {
        return stallSeconds == 0 ? 0 : work > 0 ? stallSeconds / work : Double.MAX_VALUE;
    }

    private static double seconds(Duration time) {
        return (double) time.toNanos() / 1e9;
    }

    private static Duration longer(Duration wait, Duration most) {
        return Collections.min(List.of(wait.multipliedBy(2), most));
    }
}
