package io.cglet.agent.base;

import io.cglet.cgroupfs.watch.Watch;
import java.time.Duration;

/** Calls back once after a delay, on a thread that must not be blocked. */
public interface Timers {
    Watch after(Duration delay, Runnable callback);
}
