package io.cglet.agent.runtime.host;

import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.process.MountHelper;
import io.cglet.cgroupfs.process.MountNamespace;
import io.cglet.cgroupfs.process.MountNamespaces;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Makes a mount namespace in the way that is open to this agent, or says what would open one. */
final class Namespaces {
    private Namespaces() {}

    /** @param stage an empty folder */
    static MountNamespace create(HostTools tools, Identity agent, MountLayout layout, Path stage) throws IOException {
        tools.require("nsenter", "util-linux");
        if (!agent.isRoot()) {
            return MountHelper.create(layout, stage, unshare(tools));
        }
        try {
            return MountNamespaces.create(layout, stage);
        } catch (KernelException e) {
            if (e.errno() == Errno.EPERM || e.errno() == Errno.EACCES) {
                throw new IOException(
                        "this agent may not mount (" + e.getMessage()
                                + "); give it CAP_SYS_ADMIN, and no seccomp or AppArmor profile that forbids mounts",
                        e);
            }
            throw e;
        }
    }

    /** Tried each time: a sysctl can change the answer, and the trial costs little beside the JVM that it may save. */
    private static String unshare(HostTools tools) throws IOException {
        String unshare = tools.require("unshare", "util-linux");
        List<String> trial = new ArrayList<>(MountHelper.unshareWords(unshare));
        trial.addAll(List.of(tools.sh(), "-c", ":"));
        var result = HostTools.run(trial, Map.of(), "");
        if (result.code() == 0) {
            return unshare;
        }
        String error = result.err().lines().findFirst().orElse("unshare exits with code " + result.code());
        throw new IOException(
                "an agent that is not root mounts in a user namespace, and cannot make one (" + error
                        + "); "
                        + (error.contains("option")
                                ? "install util-linux 2.35 or later"
                                : "run it as root, or allow them with the sysctls user.max_user_namespaces,"
                                        + " kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns"));
    }
}
