package io.cglet.testing;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.Instant;

/** A clock that moves only when a test says so. */
public final class ManualClock implements Clock {
    private static final long UPTIME_AT_START_MILLIS = 60_000;

    private Moment now = new Moment(
            UPTIME_AT_START_MILLIS, Instant.parse("2026-01-01T00:00:00Z").toEpochMilli());
    private int boots = 1;

    @Override
    public synchronized Moment now() {
        return now;
    }

    @Override
    public synchronized String bootId() {
        return "boot-" + boots;
    }

    public synchronized void advance(Duration duration) {
        now = now.plus(duration);
    }

    /** Sets the wall clock alone, as NTP or an administrator would. */
    public synchronized void stepWallClock(Duration step) {
        now = new Moment(now.bootMillis(), now.epochMillis() + step.toMillis());
    }

    public synchronized void reboot() {
        boots++;
        now = new Moment(UPTIME_AT_START_MILLIS, now.epochMillis() + UPTIME_AT_START_MILLIS);
    }
}
