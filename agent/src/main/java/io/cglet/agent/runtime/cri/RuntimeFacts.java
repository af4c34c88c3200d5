package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.wire.Cri;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/**
 * What a container runtime says of itself.
 *
 * @param driver its cgroup driver, if it tells that as CRI has it
 */
record RuntimeFacts(
        Cri.VersionResponse version,
        Cri.StatusResponse status,
        Optional<Cri.CgroupDriver> driver,
        Optional<Path> imageFolder,
        boolean hasAppArmor) {
    private static final String CONTAINERD = "containerd";

    /** The kernel makes it only where AppArmor is enabled. */
    private static final Path APP_ARMOR = Path.of("/sys/kernel/security/apparmor");

    static CompletableFuture<RuntimeFacts> ask(CriClient client, Duration timeout) {
        return client.call(Calls.VERSION, Cri.VersionRequest.getDefaultInstance(), timeout)
                .thenCompose(version -> {
                    var status = client.call(
                            Calls.STATUS,
                            Cri.StatusRequest.newBuilder().setVerbose(true).build(),
                            timeout);
                    var driver = askForDriver(client, version, timeout);
                    var folder = client.call(
                                    Calls.IMAGE_FILE_SYSTEMS, Cri.ImageFsInfoRequest.getDefaultInstance(), timeout)
                            .thenApply(disks -> disks.getAllList().stream()
                                    .map(disk -> Path.of(disk.getMountPoint().getMountpoint()))
                                    .filter(Files::isDirectory)
                                    .findFirst());
                    return CompletableFuture.allOf(status, driver, folder)
                            .thenApply(all -> new RuntimeFacts(
                                    version, status.join(), driver.join(), folder.join(), Files.exists(APP_ARMOR)));
                });
    }

    /** containerd has the call from release 2 on. */
    private static CompletableFuture<Optional<Cri.CgroupDriver>> askForDriver(
            CriClient client, Cri.VersionResponse version, Duration timeout) {
        if (version.getName().equals(CONTAINERD) && version.getVersion().matches("v?1\\..*")) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        return client.call(Calls.RUNTIME_CONFIG, Cri.RuntimeConfigRequest.getDefaultInstance(), timeout)
                .handle((config, unimplemented) -> Optional.ofNullable(config)
                        .filter(Cri.RuntimeConfigResponse::hasLinux)
                        .map(it -> it.getLinux().getDriver()));
    }

    String name() {
        return version.getName();
    }

    String release() {
        return version.getVersion().replaceFirst("^v", "");
    }

    @Override
    public String toString() {
        return name() + " " + release();
    }

    /** For features that CRI gives a runtime no way to report. */
    boolean isAtLeast(String containerd, String crio) {
        String needed = Map.of(CONTAINERD, containerd, "cri-o", crio).get(name());
        return needed != null && Arrays.compare(numbers(release()), numbers(needed)) >= 0;
    }

    private static int[] numbers(String release) {
        return Pattern.compile("\\d{1,6}")
                .matcher(release)
                .results()
                .limit(2)
                .mapToInt(found -> Integer.parseInt(found.group()))
                .toArray();
    }

    /** The message of a condition that does not hold. */
    Optional<String> lack(String type) {
        return status.getConditions().getAllList().stream()
                .filter(condition -> condition.getType().equals(type) && !condition.getHolds())
                .map(Cri.RuntimeCondition::getMessage)
                .findFirst();
    }

    /** The handlers are sorted, since a runtime lists them in any order, and the Node would be written for each. */
    RuntimeStatus.Features features() {
        return new RuntimeStatus.Features(
                status.getFeatures().getSupplementalGroupsPolicy(),
                status.getHandlersList().stream()
                        .map(it -> new RuntimeStatus.Handler(
                                it.getName(),
                                it.getFeatures().getRecursiveReadOnly(),
                                it.getFeatures().getUserNamespaces()))
                        .sorted(Comparator.comparing(RuntimeStatus.Handler::name))
                        .toList());
    }

    Cri.RuntimeHandlerFeatures featuresOf(String handler) {
        return status.getHandlersList().stream()
                .filter(it -> it.getName().equals(handler))
                .map(Cri.RuntimeHandler::getFeatures)
                .findFirst()
                .orElse(Cri.RuntimeHandlerFeatures.getDefaultInstance());
    }

    Optional<CgroupDriver> driverOf(String handler) {
        return CgroupDriver.ofContainerd(detail("config"), handler)
                .or(() -> driver.map(it -> CgroupDriver.of(it == Cri.CgroupDriver.SYSTEMD)));
    }

    Optional<String> driverMismatch(String handler, boolean inSlices) {
        CgroupDriver ours = CgroupDriver.of(inSlices);
        return driverOf(handler)
                .filter(theirs -> theirs != ours)
                .map(theirs -> handler.isEmpty()
                        ? name() + " uses the " + theirs + " cgroup driver, but cglet created its cgroups for "
                                + ours
                                + "; stop the pods with cglet daemon --stop-pods and start cglet again, which then uses the runtime's driver"
                        : name() + "'s handler " + handler + " uses the " + theirs
                                + " cgroup driver, but the node uses " + ours + "; set SystemdCgroup = " + inSlices
                                + " for that handler");
    }

    /** False only if the runtime shows its CNI plugins, and none has this capability. */
    boolean mayOffer(String capability) {
        JsonNode networks = detail("cniconfig").path("Networks");
        return networks.isEmpty()
                || networks.findValues("capabilities").stream()
                        .anyMatch(all -> all.path(capability).asBoolean());
    }

    /** Empty for a runtime that does not say. Those pin it. */
    Optional<String> sandboxImage() {
        return Optional.of(detail("config").path("sandboxImage").asText()).filter(name -> !name.isEmpty());
    }

    JsonNode detail(String name) {
        try {
            return Json.MAPPER.readTree(status.getInfoOrDefault(name, "{}"));
        } catch (JacksonException notJson) {
            return MissingNode.getInstance(); // CRI only asks that it should be
        }
    }
}
