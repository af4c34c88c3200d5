package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Where a container runtime listens, and whether a kubelet listens to it. */
final class Endpoints {
    private static final Path CONTAINERD = Path.of("/run/containerd/containerd.sock");
    private static final Path CRIO = Path.of("/run/crio/crio.sock");

    private Endpoints() {}

    static Path choose(ImageConfig config) {
        return config.endpoint().orElse(Files.notExists(CONTAINERD) && Files.exists(CRIO) ? CRIO : CONTAINERD);
    }

    /** A kubelet removes every sandbox that it does not know. Looks at every process on the machine. */
    static Optional<String> kubeletConflict(Path socket, ProcessReader processes) {
        return processes.named("kubelet").stream()
                .filter(pid ->
                        isSame(socket, Path.of("/proc/" + pid + "/root" + endpointOf(pid, processes.arguments(pid)))))
                .findFirst()
                .map(pid -> "a kubelet (process " + pid + ") uses " + socket
                        + " too, and would remove cglet's pods; stop it, or give cglet"
                        + " another runtime with containerRuntimeEndpoint");
    }

    private static String endpointOf(int pid, List<String> arguments) {
        return flag(arguments, "--container-runtime-endpoint")
                .map(url -> url.replaceFirst("^unix://", ""))
                .or(() -> flag(arguments, "--config")
                        .flatMap(file -> ConfigReader.read(
                                        Path.of("/proc/" + pid + (file.startsWith("/") ? "/root" : "/cwd/") + file))
                                .config())
                        .flatMap(config -> config.images().endpoint())
                        .map(Path::toString))
                .orElse(CONTAINERD.toString());
    }

    private static Optional<String> flag(List<String> arguments, String name) {
        int at = arguments.indexOf(name);
        return at >= 0
                ? arguments.stream().skip(at + 1L).findFirst()
                : arguments.stream()
                        .filter(word -> word.startsWith(name + "="))
                        .map(word -> word.substring(name.length() + 1))
                        .findFirst();
    }

    private static boolean isSame(Path a, Path b) {
        try {
            return Files.isSameFile(a, b);
        } catch (IOException eitherIsMissing) {
            return false;
        }
    }
}
