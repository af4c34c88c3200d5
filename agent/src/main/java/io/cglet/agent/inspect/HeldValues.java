package io.cglet.agent.inspect;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.agent.report.targets.TargetRecords;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import java.io.IOException;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What policies and annotations hold in other owners' cgroups, from the records in the state folder. */
final class HeldValues {
    private final Map<CgroupPath, TargetRecord> records = new HashMap<>();

    HeldValues(StateDir stateDir) {
        try {
            new TargetRecords(stateDir, damaged -> {}).peek().forEach(record -> records.put(record.path(), record));
        } catch (IOException forbidden) {
            // An ordinary user sees the values without their source.
        }
    }

    Optional<TargetRecord> of(CgroupPath cgroup) {
        return Optional.ofNullable(records.get(cgroup));
    }

    /** The policy or the annotation that sets each. */
    Map<Setting, String> sourcesOf(CgroupPath cgroup) {
        Map<Setting, String> sources = new EnumMap<>(Setting.class);
        of(cgroup)
                .ifPresent(record -> record.settings().forEach((setting, held) -> sources.put(setting, held.setBy())));
        return sources;
    }
}
