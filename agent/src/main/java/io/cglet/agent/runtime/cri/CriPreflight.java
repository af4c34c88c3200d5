package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.stats.ProcessReader;
import io.cglet.cgroupfs.subtree.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** What pods from images need of this machine. Each lack is a warning, since host pods run without. Writes nothing. */
public final class CriPreflight {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final String INSTALL =
            "install it (Debian and Ubuntu: apt install containerd containernetworking-plugins iptables), and: systemctl start containerd";

    private CriPreflight() {}

    public static List<Finding> findings(ImageConfig config) throws IOException {
        Path socket = Endpoints.choose(config);
        if (Files.notExists(socket)) {
            return List.of(Finding.warning("no image can run: there is no container runtime at " + socket, INSTALL));
        }
        if (!Identity.current().isRoot()) {
            return List.of(Finding.warning("no image can run: only root can use the container runtime", "use sudo"));
        }
        CriClient client = new CriClient(socket, () -> TIMEOUT, Runnable::run, new Measurements());
        try {
            return Futures.get(RuntimeFacts.ask(client, TIMEOUT)
                    .thenCompose(facts -> sandboxImage(client, facts)
                            .thenApply(image -> Stream.concat(of(facts, socket), image.stream())
                                    .toList()))
                    .exceptionally(failure -> List.of(Finding.warning(
                            "no image can run: " + RuntimeHealth.whyUnreachable(socket, failure),
                            "see: journalctl -u containerd"))));
        } finally {
            client.close();
        }
    }

    private static Stream<Finding> of(RuntimeFacts facts, Path socket) {
        List<Finding> findings = new ArrayList<>(List.of(Finding.ok(facts + " answers at " + socket
                + facts.driverOf("")
                        .map(driver -> "; cglet takes its cgroup driver, " + driver)
                        .orElse(""))));
        Stream.of(facts.lack("RuntimeReady"), Endpoints.kubeletConflict(socket, ProcessReader.ofThisMachine()))
                .flatMap(Optional::stream)
                .forEach(why ->
                        findings.add(new Finding(Finding.Level.WARNING, "no image can run: " + why, Optional.empty())));
        findings.add(facts.lack("NetworkReady")
                .map(why -> Finding.warning(
                        "only pods with hostNetwork can run: " + why,
                        "cp /usr/share/doc/cglet/examples/cni/10-cglet.conflist /etc/cni/net.d/"))
                .orElse(Finding.ok("the runtime has a network for pods")));
        JsonNode cni = facts.detail("cniconfig");
        for (JsonNode type : cni.findValues("type")) {
            boolean installed = cni.path("PluginDirs")
                    .valueStream()
                    .anyMatch(folder -> Files.isExecutable(Path.of(folder.asText(), type.asText())));
            if (!installed && type.isTextual() && !type.asText().isEmpty()) {
                findings.add(
                        Finding.warning(
                                "the CNI plugin " + type.asText() + " is not in " + cni.path("PluginDirs"),
                                "apt install containernetworking-plugins, and set bin_dir = \"/usr/lib/cni\" in /etc/containerd/config.toml"));
            }
        }
        return findings.stream().distinct();
    }

    private static CompletableFuture<Optional<Finding>> sandboxImage(CriClient client, RuntimeFacts facts) {
        String image = facts.sandboxImage().orElse("");
        return image.isEmpty()
                ? CompletableFuture.completedFuture(Optional.empty())
                : client.call(Calls.IMAGE_STATUS, Calls.image(image))
                        .thenApply(
                                status -> Optional.of(
                                        status.hasImage()
                                                ? Finding.ok("the runtime has its sandbox image, " + image)
                                                : Finding.warning(
                                                        "the first pod will pull the runtime's sandbox image, " + image,
                                                        "on a machine without a network: ctr -n k8s.io images import FILE.tar")));
    }
}
