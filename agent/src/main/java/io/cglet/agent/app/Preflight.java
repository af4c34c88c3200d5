package io.cglet.agent.app;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.managers.service.MachineProxy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.cri.CriPreflight;
import io.cglet.agent.runtime.host.HostPreflight;
import io.cglet.agent.runtime.host.HostTools;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.subtree.Finding;
import io.cglet.cgroupfs.subtree.Subtrees;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What this machine can enforce for this user. Changes nothing. */
public final class Preflight {
    private static final String ON_V1 = "this machine has cgroup v1, and failCgroupV1 is true";
    private static final String ON_V1_FIX = "boot it with cgroup v2, or set the field to false";

    private Preflight() {}

    static void refuseCgroupV1(boolean failsOnIt, CgroupReader cgroups) throws Refusal {
        if (failsOnIt && cgroups.version() == CgroupVersion.V1) {
            throw Refusal.ofBadInput(ON_V1 + "; " + ON_V1_FIX);
        }
    }

    public static List<Finding> findings(StateDir stateDir, NodeConfig config) throws IOException {
        List<Finding> findings = new ArrayList<>(Subtrees.diagnose());
        findings.addAll(HostPreflight.findings(HostTools.ofThisMachine(), Identity.current()));
        findings.add(stateFolder(stateDir.path()));
        if (config.failsOnCgroupV1() && CgroupReader.ofThisMachine().version() == CgroupVersion.V1) {
            findings.add(Finding.failure(ON_V1, ON_V1_FIX));
        }
        findings.addAll(CriPreflight.findings(config.images()));
        findings.addAll(MachineProxy.findings(Identity.current().isRoot()));
        return findings;
    }

    private static Finding stateFolder(Path folder) {
        Path nearest = folder;
        while (Files.notExists(nearest) && nearest.getParent() != null) {
            nearest = nearest.getParent();
        }
        return Files.isDirectory(nearest) && Files.isWritable(nearest)
                ? Finding.ok("the state folder " + folder + (nearest.equals(folder) ? " is writable" : " can be made"))
                : Finding.failure("the state folder " + folder + " is not writable", "choose another with --state-dir");
    }
}
