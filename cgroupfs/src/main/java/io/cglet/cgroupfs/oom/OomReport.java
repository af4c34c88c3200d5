package io.cglet.cgroupfs.oom;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * What the kernel's log says of one OOM kill. Only ten kills in five seconds get a full report; the others get one line,
 * which names no cgroup.
 *
 * @param entry the number of its first entry in this boot's log
 * @param cgroup the victim's, as seen from outside any cgroup namespace
 * @param limited the cgroup that ran out; empty if the machine did or the log does not say
 * @param wholeGroup whether the kernel went on to kill the victim's whole cgroup
 */
public record OomReport(
        long entry,
        Moment at,
        int pid,
        String name,
        Optional<Bytes> resident,
        Optional<CgroupPath> cgroup,
        Optional<CgroupPath> limited,
        boolean machineWide,
        boolean wholeGroup) {

    OomReport withResident(Bytes bytes) {
        return new OomReport(entry, at, pid, name, Optional.of(bytes), cgroup, limited, machineWide, wholeGroup);
    }

    OomReport withGroup(CgroupPath group) {
        return new OomReport(
                entry, at, pid, name, resident, cgroup.or(() -> Optional.of(group)), limited, machineWide, true);
    }
}
