package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/** How full a volume is. A device, for one, has no inodes. */
public record VolumeUsage(Moment at, Amounts bytes, Optional<Amounts> inodes) {

    public record Amounts(long capacity, long available, long used) {}

    public static VolumeUsage of(Moment at, DiskSpace space) {
        return new VolumeUsage(
                at,
                new Amounts(
                        space.capacity().value(),
                        space.available().value(),
                        space.used().value()),
                Optional.of(new Amounts(space.inodes(), space.freeInodes(), space.inodes() - space.freeInodes())));
    }
}
