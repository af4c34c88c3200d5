package io.cglet.agent.node;

import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.runtime.cri.CriCheckup;
import io.cglet.agent.runtime.host.HostTools;
import io.cglet.agent.state.Failures;
import io.cglet.agent.state.StateDir;
import io.cglet.cgroupfs.subtree.Finding;
import io.cglet.cgroupfs.subtree.Subtrees;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What this machine can enforce for this user. Writes nothing. */
public final class Checkup {
    private Checkup() {}

    public static List<Finding> findings(StateDir stateDir, NodeConfig config) throws IOException {
        List<Finding> findings = new ArrayList<>(Subtrees.diagnose());
        try {
            HostTools tools = HostTools.find().verified();
            findings.add(
                    tools.setpriv().isPresent()
                            ? Finding.ok("the host runtime has the programs that it needs")
                            : Finding.warning(
                                    "setpriv is missing, so pods cannot change user or drop privileges",
                                    "install util-linux"));
        } catch (IOException e) {
            findings.add(new Finding(Finding.Level.FAILURE, Failures.describe(e), Optional.empty()));
        }
        findings.add(stateFolder(stateDir.path()));
        findings.addAll(CriCheckup.findings(config.images()));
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
