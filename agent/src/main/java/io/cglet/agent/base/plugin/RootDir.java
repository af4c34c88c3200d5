package io.cglet.agent.base.plugin;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The folder that a kubelet has at {@code --root-dir}. Plugins' manifests mount parts of it by path, so whatever a plugin
 * has to find or to mount on is in here, under the kubelet's names.
 */
public record RootDir(Path path, Path devicePlugins) {
    public static final RootDir KUBELETS = new RootDir(Path.of("/var/lib/kubelet"));

    public RootDir(Path path) {
        this(path, path.resolve("device-plugins"));
    }

    /** Where plugins put the sockets that {@link PluginWatcher} finds. */
    public Path pluginsRegistry() {
        return path.resolve("plugins_registry");
    }

    /** Drivers' own sockets and data. */
    public Path plugins() {
        return path.resolve("plugins");
    }

    public Path kubeletSocket() {
        return devicePlugins().resolve("kubelet.sock");
    }

    /** A file that shows that a kubelet has run here, or is set up to. cglet writes none of them. */
    public Optional<Path> kubeletsFile() {
        return Stream.of(
                        "cpu_manager_state",
                        "device-plugins/kubelet_internal_checkpoint",
                        "config.yaml",
                        "kubeadm-flags.env",
                        "kubeconfig",
                        "pki")
                .map(path::resolve)
                .filter(Files::exists)
                .findFirst();
    }

    public Path podResources() {
        return path.resolve("pod-resources");
    }

    public Path pods() {
        return path.resolve("pods");
    }
}
