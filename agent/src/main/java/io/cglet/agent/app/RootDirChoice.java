package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.base.plugin.ServiceSocket;
import io.cglet.agent.pods.CheckpointFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Where an agent meets plugins.
 *
 * @param yields whether it has that folder only for as long as no kubelet wants it
 * @param note why it is not the usual one, if there is something to say
 */
record RootDirChoice(RootDir root, boolean yields, Optional<String> note) {
    private static final int FORMAT = 1;

    /** A Node's, for the agent that is to stop its pods and is given no flags. */
    private record Stored(String path) {}

    /** @param kubelets where plugins look unless they are told otherwise */
    static RootDirChoice of(AgentOptions options, RootDir kubelets, StateWarnings warnings) throws IOException {
        StateDir state = options.stateDir();
        Path file = state.path().resolve("root-dir.json");
        RootDir own = new RootDir(state.path().resolve("kubelet"));
        Optional<RootDir> asked =
                options.rootDir().map(path -> new RootDir(path.toAbsolutePath().normalize()));
        boolean isMachines = options.role() == AgentOptions.Role.DAEMON && options.isRealRoot();
        if (options.cluster().isPresent()) {
            RootDir root = asked.orElse(isMachines ? kubelets : own);
            try {
                new StoredFiles<>(Stored.class, FORMAT, warnings)
                        .write(file, new Stored(root.path().toString()));
            } catch (IOException e) {
                warnings.warn("cannot write to the state folder: " + Failures.describe(e));
            }
            // A kubelet's --root-dir does not move that folder, so device plugins have its path built in.
            return new RootDirChoice(
                    isMachines ? new RootDir(root.path(), kubelets.devicePlugins()) : root, false, Optional.empty());
        }
        if (asked.isEmpty()
                && Files.exists(file)
                && CheckpointFiles.podsIn(state).stream()
                        .anyMatch(pod -> pod.source().isScheduled())) {
            asked = new StoredFiles<>(Stored.class, FORMAT, warnings)
                    .read(file)
                    .map(it -> new RootDir(Path.of(it.path())));
        }
        if (asked.isPresent() || !isMachines || !state.equals(StateDir.system())) {
            return new RootDirChoice(asked.orElse(own), false, Optional.empty());
        }
        return besideAnyKubelet(kubelets, own);
    }

    /** A kubelet that is not running now may be about to, so its files count as much as its socket. */
    static RootDirChoice besideAnyKubelet(RootDir kubelets, RootDir own) {
        return kubelets.kubeletsFile()
                .or(() -> Optional.of(kubelets.kubeletSocket()).filter(ServiceSocket::isServed))
                .map(sign -> new RootDirChoice(
                        own,
                        false,
                        Optional.of("This machine has a kubelet (" + sign
                                + "), so cglet leaves it its plugins, and takes its own in " + own.path()
                                + "; if that kubelet is gone for good, pass --root-dir " + kubelets.path())))
                .orElse(new RootDirChoice(kubelets, true, Optional.empty()));
    }
}
