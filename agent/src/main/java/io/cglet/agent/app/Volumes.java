package io.cglet.agent.app;

import io.cglet.agent.base.ElasticPool;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Timers;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.CsiDrivers;
import io.cglet.agent.managers.volume.CsiVolumes;
import io.cglet.agent.managers.volume.LinkMounter;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.cgroupfs.mounts.LinuxMounter;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executor;

/** Puts the volume manager together. */
final class Volumes {
    private Volumes() {}

    /** Only a Node takes CSI drivers, or an agent that is to stop the pods of one. */
    static VolumeManager open(Plugins plugins, ClaimManager claims, Clock clock) throws IOException {
        Plugins.Setup setup = plugins.setup();
        StateDir stateDir = setup.options().stateDir();
        Mounter mounter = setup.options().isRealRoot() ? new LinuxMounter() : new LinkMounter(stateDir);
        Timers timers = setup.watcher()::after;
        Executor workers = new ElasticPool("volume", 2, Duration.ofSeconds(2), clock, timers);
        Optional<CsiVolumes> csi = Optional.empty();
        if (setup.options().cluster().isPresent() || CsiVolumes.hasRecords(stateDir)) {
            csi = Optional.of(
                    new CsiVolumes(stateDir, setup.root(), mounter, setup.events(), workers, timers, clock.bootId()));
            plugins.handle(CsiDrivers.PLUGIN_TYPE, csi.get().drivers());
        }
        claims.finishDeletions();
        return new VolumeManager(
                new VolumeManager.Setup(stateDir, mounter, claims, csi, setup.events(), workers, clock, timers));
    }
}
