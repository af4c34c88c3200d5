package io.cglet.agent.managers.volume;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.testing.ManualClock;
import java.util.Optional;

/** For tests of other parts. */
public final class TestVolumes {
    private TestVolumes() {}

    /** One that works on the caller's thread, and has no drivers. */
    public static VolumeManager manager(StateDir stateDir, Mounter mounter, ClaimManager claims, EventLog events) {
        return new VolumeManager(new VolumeManager.Setup(
                stateDir,
                mounter,
                claims,
                Optional.empty(),
                events,
                Runnable::run,
                new ManualClock(),
                (delay, callback) -> () -> {}));
    }
}
