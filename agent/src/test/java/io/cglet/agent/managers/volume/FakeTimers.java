package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Timers;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.testing.ManualClock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Timers that go by a manual clock. */
final class FakeTimers implements Timers {
    private record Timer(Moment at, Runnable callback, Object identity) {}

    final ManualClock clock = new ManualClock();
    private final List<Timer> timers = new CopyOnWriteArrayList<>();

    @Override
    public Watch after(Duration delay, Runnable callback) {
        Timer timer = new Timer(clock.now().plus(delay), callback, new Object());
        timers.add(timer);
        return () -> timers.remove(timer);
    }

    void advance(Duration duration) {
        clock.advance(duration);
        for (Timer timer : timers) {
            if (!clock.now().isBefore(timer.at()) && timers.remove(timer)) {
                timer.callback().run();
            }
        }
    }

    boolean isIdle() {
        return timers.isEmpty();
    }

    void clear() {
        timers.clear();
    }
}
