package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.settings.ControlFiles;
import java.util.Map;

/** Writes a cgroup's IO limits and nothing else. */
final class IoWriter {
    private IoWriter() {}

    static Convergence write(Tree tree, CgroupPath path, Map<BlockDevice, IoLimit> limits) {
        Pass pass = new Pass();
        CgroupVersion version = tree.mounts().version();
        CgroupSettings settings = CgroupSettings.DEFAULTS.withIoLimits(limits);
        Differences files = new Differences(tree, new CgroupTarget(path, settings), pass);
        for (ControlValue value : version.render(settings, tree.kernel().pageSize())) {
            if (value.setting() == Setting.IO_MAX) {
                files.settleDisks(value.file(), version == CgroupVersion.V1 ? "0" : ControlFiles.V2_IO_UNLIMITED);
            }
        }
        for (ControlValue value : files.missing()) {
            files.fail(
                    Setting.IO_MAX, path + " has no " + value.file() + "; its owner has not enabled that controller");
        }
        return (tree.primary(path).exists() ? pass : new Pass()).result();
    }
}
