package io.cglet.agent.inspect;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A kubelet's configuration and the manifests of its static pods: the only specs that it keeps on disk. */
final class StaticPods {
    private static final String KUBEADM_CONFIG = "/var/lib/kubelet/config.yaml";
    private static final String KUBEADM_MANIFESTS = "/etc/kubernetes/manifests";

    private final Optional<NodeConfig> config;
    private final List<Workload> manifests = new ArrayList<>();

    StaticPods(Disk disk, ProcessReader processes) {
        // Anyone can name a process "kubelet".
        List<String> arguments = processes.named("kubelet").stream()
                .filter(pid -> processes.userOf(pid).equals(OptionalLong.of(0)))
                .findFirst()
                .map(processes::arguments)
                .orElse(List.of());
        String configFile = flag(arguments, "--config").orElse(KUBEADM_CONFIG);
        config = disk.bytes(disk.file(configFile))
                .flatMap(content -> ConfigReader.read(configFile, content).config());
        String place = flag(arguments, "--pod-manifest-path")
                .or(() -> config.flatMap(NodeConfig::staticPodPath).map(Path::toString))
                .orElse(KUBEADM_MANIFESTS);
        // The kubelet reads every file but the hidden ones, whatever its suffix.
        List<String> files = disk.file(place).isFile()
                ? List.of(place)
                : disk.list(place).stream()
                        .filter(name -> !name.startsWith("."))
                        .sorted()
                        .map(name -> place + "/" + name)
                        .toList();
        for (String file : files) {
            disk.bytes(disk.file(file))
                    .ifPresent(content -> manifests.addAll(
                            new ManifestReader(false).read(file, content).workloads()));
        }
    }

    private static Optional<String> flag(List<String> arguments, String name) {
        for (int i = 0; i < arguments.size(); i++) {
            if (arguments.get(i).startsWith(name + "=")) {
                return Optional.of(arguments.get(i).substring(name.length() + 1));
            }
            if (arguments.get(i).equals(name) && i + 1 < arguments.size()) {
                return Optional.of(arguments.get(i + 1));
            }
        }
        return Optional.empty();
    }

    Optional<NodeConfig> config() {
        return config;
    }

    /**
     * A static pod is named after its manifest and its node. Its UID is a hash, without the dashes that the API
     * server's have.
     */
    Optional<SpecSource> of(NamespacedName key, String uid) {
        return manifests.stream()
                .filter(it -> uid.indexOf('-') < 0)
                .filter(it -> it.kind() == Workload.Kind.POD
                        && it.key().namespace().equals(key.namespace())
                        && key.name().startsWith(it.key().name() + "-"))
                .max(Comparator.comparingInt(it -> it.key().name().length()))
                .map(it -> new SpecSource(it.template().withName(key.name()), it.origin()));
    }
}
