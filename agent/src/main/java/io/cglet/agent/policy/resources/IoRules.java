package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Turns the rules of {@code cglet/io} into limits for whole disks. */
public final class IoRules {
    private IoRules() {}

    /** Of two rules for one disk the lower rate holds. A rule whose disk cannot be found is a problem, and is left out. */
    public static Map<BlockDevice, IoLimit> limits(
            List<PodAnnotations.IoRule> rules, DiskResolver disks, Consumer<String> problems) {
        Map<BlockDevice, IoLimit> limits = new HashMap<>();
        for (PodAnnotations.IoRule rule : rules) {
            try {
                BlockDevice disk = disks.diskOf(Path.of(rule.path()));
                IoLimit old = limits.getOrDefault(disk, IoLimit.UNLIMITED);
                limits.put(
                        disk,
                        new IoLimit(
                                old.rbps().min(new Limit(rule.readBps())),
                                old.wbps().min(new Limit(rule.writeBps())),
                                old.riops().min(new Limit(rule.readIops())),
                                old.wiops().min(new Limit(rule.writeIops()))));
            } catch (IOException | InvalidPathException e) {
                problems.accept(String.valueOf(e.getMessage()));
            }
        }
        return Map.copyOf(limits);
    }
}
