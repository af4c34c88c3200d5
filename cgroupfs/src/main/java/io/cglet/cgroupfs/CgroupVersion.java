package io.cglet.cgroupfs;

import io.cglet.cgroupfs.settings.ControlFiles;
import io.cglet.cgroupfs.settings.FileTexts;
import java.util.List;
import java.util.Map;

/** The kernel's two cgroup interfaces. A hybrid machine has its controllers on v1. */
public enum CgroupVersion {
    V1,
    V2;

    /** Whether an IO limit binds the cgroups below the one that it is set on. */
    public boolean limitsIoOfDescendants() {
        return this == V2;
    }

    /** Whether {@link Setting#OOM_GROUP} exists. Asking for it where it does not is a failure. */
    public boolean killsGroupsOnOom() {
        return this == V2;
    }

    /** Whether a cgroup's watch also tells of a kill for the machine's sake. */
    public boolean signalsEveryOomKill() {
        return this == V2;
    }

    /** Whether the settings that protect and throttle memory exist. Asking in vain is a failure. */
    public boolean protectsMemory() {
        return this == V2;
    }

    /**
     * What each of this version's control files reads back once the settings are written; those for huge pages and
     * cpusets only if they are set. Touches no kernel.
     */
    public List<ControlValue> render(CgroupSettings settings, Bytes pageSize) {
        return ControlFiles.render(this, settings, pageSize);
    }

    /** The settings that {@link #render} as these texts, by file. A file that is left out has its default. */
    public CgroupSettings parse(Map<String, String> files, Bytes pageSize) {
        return FileTexts.parse(this, files, pageSize);
    }
}
