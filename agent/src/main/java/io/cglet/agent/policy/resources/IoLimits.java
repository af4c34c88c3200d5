package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A pod's IO limits by disk: those of its annotation, and the node's default for each rate that it leaves out.
 *
 * @param refusals the rules whose disk could not be found
 */
public record IoLimits(Map<BlockDevice, IoLimit> byDisk, String reason, List<PodPlan.Refusal> refusals) {
    static final IoLimits NONE = new IoLimits(Map.of(), "", List.of());

    private static final String DEFAULT_FIELD = "cglet.defaultIo";

    public static IoLimits of(
            List<PodAnnotations.IoRule> own, List<PodAnnotations.IoRule> byDefault, DiskResolver disks) {
        List<PodPlan.Refusal> refusals = new ArrayList<>();
        Map<BlockDevice, IoLimit> limits =
                resolve(own, "metadata.annotations[" + PodAnnotations.IO + "]", disks, refusals);
        BinaryOperator<Limit> ownFirst = (stated, usual) -> stated.isUnlimited() ? usual : stated;
        resolve(byDefault, DEFAULT_FIELD, disks, refusals)
                .forEach((disk, limit) -> limits.merge(disk, limit, (a, b) -> combine(a, b, ownFirst)));
        String reason = Stream.of(source(PodAnnotations.IO, own), source(DEFAULT_FIELD, byDefault))
                .flatMap(Optional::stream)
                .collect(Collectors.joining(", and "));
        return new IoLimits(Map.copyOf(limits), reason, List.copyOf(refusals));
    }

    private static Optional<String> source(String field, List<PodAnnotations.IoRule> rules) {
        return rules.stream()
                .map(PodAnnotations.IoRule::path)
                .reduce((a, b) -> a + ", " + b)
                .map(paths -> field + " on " + paths);
    }

    /** Where two paths lie on one disk, the lower of each rate holds. */
    private static Map<BlockDevice, IoLimit> resolve(
            List<PodAnnotations.IoRule> rules, String field, DiskResolver disks, List<PodPlan.Refusal> refusals) {
        Map<BlockDevice, IoLimit> limits = new HashMap<>();
        for (PodAnnotations.IoRule rule : rules) {
            try {
                IoLimit limit = new IoLimit(
                        new Limit(rule.readBps()),
                        new Limit(rule.writeBps()),
                        new Limit(rule.readIops()),
                        new Limit(rule.writeIops()));
                limits.merge(disks.diskOf(Path.of(rule.path())), limit, (a, b) -> combine(a, b, Limit::min));
            } catch (IOException | InvalidPathException e) {
                refusals.add(new PodPlan.Refusal(field, String.valueOf(e.getMessage())));
            }
        }
        return limits;
    }

    static IoLimit combine(IoLimit a, IoLimit b, BinaryOperator<Limit> pick) {
        return new IoLimit(
                pick.apply(a.rbps(), b.rbps()),
                pick.apply(a.wbps(), b.wbps()),
                pick.apply(a.riops(), b.riops()),
                pick.apply(a.wiops(), b.wiops()));
    }

    PlannedCgroup appliedTo(PlannedCgroup cgroup) {
        return byDisk.isEmpty() ? cgroup : cgroup.with(Setting.IO_MAX, old -> old.withIoLimits(byDisk), reason);
    }
}
