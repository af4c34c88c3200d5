package io.cglet.agent.app;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.config.ConfigSources;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.RuntimeKind;
import io.cglet.agent.source.JoinOptions;
import io.cglet.cgroupfs.linux.Identity;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * How an agent is to run.
 *
 * @param paths files and folders of manifests; if there are none, the configuration's or the default folder
 * @param runtime overrides the configuration's
 * @param rootDir see {@link RootDirChoice}
 */
public record AgentOptions(
        Role role,
        StateDir stateDir,
        List<Path> paths,
        InputStream standardInput,
        ConfigSources config,
        Optional<RuntimeKind> runtime,
        boolean simulated,
        Optional<Path> rootDir,
        Optional<String> nodeName,
        Optional<JoinOptions> cluster) {

    private static final Path DEFAULT_PODS = Path.of("/etc/cglet/pods");

    List<Path> manifestPaths(NodeConfig config) {
        return paths.isEmpty() ? List.of(config.staticPodPath().orElse(DEFAULT_PODS)) : paths;
    }

    /** An observer often runs where no package has made the default folder, which is then no mistake. */
    List<Path> policyPaths(NodeConfig config) {
        return manifestPaths(config).stream()
                .filter(path -> !paths.isEmpty() || Files.exists(path))
                .toList();
    }

    /** Whether it may change the machine itself, such as its mounts and quotas. */
    boolean isRealRoot() {
        return Identity.current().isRoot() && !simulated;
    }

    boolean runsAllAsHostPods(NodeConfig config) {
        return runtime.or(config::runtime).equals(Optional.of(RuntimeKind.HOST));
    }

    public AgentOptions asNode(Optional<String> name, Optional<JoinOptions> membership) {
        return new AgentOptions(
                role, stateDir, paths, standardInput, config, runtime, simulated, rootDir, name, membership);
    }

    /** The files of a kubelet that it finds there are its own. */
    public AgentOptions inKubeletsPlace() {
        Optional<Path> root =
                rootDir.or(() -> Optional.of(RootDir.KUBELETS.path()).filter(any -> !simulated));
        return new AgentOptions(
                role, stateDir, paths, standardInput, config, runtime, simulated, root, nodeName, cluster);
    }

    public enum Role {
        /** Refuses to start on bad input, and takes its pods with it when it ends. */
        FOREGROUND,
        /** Starts on the last good input, and leaves its pods running when it ends. */
        DAEMON
    }
}
