package io.cglet.agent.managers.cgroup;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The control files of another owner's cgroup, as texts by name. */
record ForeignFiles(Cgroups cgroups, CgroupPath path, Bytes pageSize) {
    /** The settings that it has files for. */
    Set<Setting> available() {
        return cgroups.reader().controlValues(path, pageSize).stream()
                .map(ControlValue::setting)
                .collect(Collectors.toSet());
    }

    Convergence restore(CgroupSettings values, Set<Setting> settings) {
        return cgroups.converge(List.of(new CgroupTarget(path, values, Optional.of(settings))));
    }

    Map<String, String> current() {
        Map<String, String> files = new TreeMap<>();
        // A file reads as empty if the cgroup is removed just then.
        cgroups.reader().controlValues(path, pageSize).stream()
                .filter(value -> !value.text().isEmpty())
                .forEach(value -> files.put(value.file(), value.text()));
        return files;
    }

    Map<String, String> render(CgroupSettings values, Set<Setting> settings) {
        Map<String, String> files = new TreeMap<>();
        cgroups.version().render(values, pageSize).stream()
                .filter(value -> settings.contains(value.setting()))
                .forEach(value -> files.put(value.file(), value.text()));
        return files;
    }

    CgroupSettings parse(Map<String, String> files) {
        return cgroups.version().parse(files, pageSize);
    }
}
