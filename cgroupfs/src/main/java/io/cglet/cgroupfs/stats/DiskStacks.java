package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Adds up IO over block devices of which some lie on others, as those of device-mapper, md and loop do. */
record DiskStacks(Source source) {
    /**
     * The kernel counts a request at each device that it passes. So a device adds only what it has beyond the devices
     * on top of it. Taking the lowest alone would count a mirror twice, and miss what a driver submits in its own name.
     */
    IoStats total(Map<BlockDevice, IoStats> devices) {
        Map<BlockDevice, IoStats> own = new HashMap<>(devices);
        own.values().removeIf(IoStats.NONE::equals);
        if (own.size() > 1) {
            for (Map.Entry<BlockDevice, IoStats> upper : Map.copyOf(own).entrySet()) {
                for (BlockDevice lower : disksBelow(upper.getKey())) {
                    own.computeIfPresent(lower, (disk, io) -> io.beyond(upper.getValue()));
                }
            }
        }
        return own.values().stream().reduce(IoStats.NONE, IoStats::plus);
    }

    /** Whole disks, since those are what cgroups count by. */
    private Set<BlockDevice> disksBelow(BlockDevice device) {
        String folder = "/sys/dev/block/" + device;
        Set<BlockDevice> disks = new HashSet<>();
        for (String name : source.entries(folder + "/slaves")) {
            String lower = folder + "/slaves/" + name;
            String number = source.read(lower + (source.exists(lower + "/partition") ? "/../dev" : "/dev"));
            if (!number.isEmpty()) {
                disks.add(BlockDevice.parse(number));
            }
        }
        if (source.exists(folder + "/loop")) {
            source.diskOf(source.read(folder + "/loop/backing_file")).ifPresent(disks::add);
        }
        disks.remove(device);
        return disks;
    }
}
