package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.policy.targets.Target;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;

/** The kubelet's pods that an earlier release gave an IO limit. It kept only their UIDs, and lifted a limit to none. */
final class EarlierIoLimits {
    private static final int FORMAT = 1;

    private record Limited(List<String> uids) {}

    private final Path file;
    private List<String> uids;

    EarlierIoLimits(StateDir stateDir, StateWarnings warnings) throws IOException {
        file = stateDir.ioLimited();
        uids = new StoredFiles<>(Limited.class, FORMAT, warnings)
                .read(file)
                .map(Limited::uids)
                .orElse(List.of());
    }

    /** Turns the list into records at the first scan that finds any pod. */
    void handOver(List<Target> targets, CgroupVersion version, BiFunction<Target, CgroupPath, ForeignCgroup> cgroups)
            throws IOException {
        if (uids.isEmpty() || targets.stream().allMatch(target -> target.pod().isEmpty())) {
            return;
        }
        for (Target target : targets) {
            if (target.pod().filter(pod -> uids.contains(pod.uid())).isPresent()) {
                for (CgroupPath path : version.limitsIoOfDescendants()
                        ? List.of(target.cgroup())
                        : target.inner().stream().map(Target.Inner::cgroup).toList()) {
                    cgroups.apply(target, path).adoptIoLimits();
                }
            }
        }
        StoredFiles.delete(file);
        uids = List.of();
    }
}
