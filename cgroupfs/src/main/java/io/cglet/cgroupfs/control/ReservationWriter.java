package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Setting;
import java.util.Set;

/** Writes some of the CPU weight, memory limit and pids limit of a cgroup that is someone else's, and nothing more. */
final class ReservationWriter {
    private ReservationWriter() {}

    static Convergence write(Tree tree, CgroupTarget target, Set<Setting> chosen) {
        Pass pass = new Pass();
        Differences files = new Differences(tree, target, pass);
        for (ControlValue value :
                tree.mounts().version().render(target.settings(), tree.kernel().pageSize())) {
            if (chosen.contains(value.setting())) {
                if (!files.has(value.file())) {
                    files.fail(value.setting(), target.path() + " does not exist, or has no " + value.file());
                }
                files.settle(value.file());
            }
        }
        return pass.result();
    }
}
