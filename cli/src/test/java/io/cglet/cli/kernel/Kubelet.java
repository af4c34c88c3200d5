package io.cglet.cli.kernel;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * The guest's real kubelet, for tests tagged {@code kubelet}. It is slow to start, so all tests share one, and it is
 * replaced only when a test asks for the other cgroup driver. It always runs {@link #GOLD}, {@link #CAPPED} and {@link
 * #FREE}, each with one container named {@code app}, in the default namespace. A test removes any pod that it adds.
 */
public final class Kubelet {
    public static final String IMAGE = "localhost/busybox:lab";
    public static final int READ_ONLY_PORT = 10255;

    /** Guaranteed, with 250m and 64Mi. It has written 8 MiB to a tmpfs, and idles. */
    public static final String GOLD = "gold";

    /** Burstable, with 10m to 20m and 16Mi to 32Mi. It is busy, and so throttled. */
    public static final String CAPPED = "capped";

    /** BestEffort, and idle. */
    public static final String FREE = "free";

    public static final List<String> STANDING = List.of(GOLD, CAPPED, FREE);

    private static final Path MANIFESTS = Path.of("/etc/kubernetes/manifests");

    /** The kubelet's {@code cgroupDriver}. */
    public enum Driver {
        SYSTEMD,
        CGROUPFS
    }

    private static Optional<Kubelet> running = Optional.empty();

    private final Driver driver;

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(Kubelet::stopWithTheTests));
    }

    private Kubelet(Driver driver) {
        this.driver = driver;
    }

    /** The one that runs, whatever its driver. */
    public static Kubelet any() throws Exception {
        return with(running.map(Kubelet::driver).orElse(Driver.SYSTEMD));
    }

    /** Both drivers, that of the running kubelet first. For a {@code MethodSource}, to save a start. */
    public static List<Driver> drivers() {
        return running.filter(it -> it.driver == Driver.CGROUPFS).isPresent()
                ? List.of(Driver.CGROUPFS, Driver.SYSTEMD)
                : List.of(Driver.SYSTEMD, Driver.CGROUPFS);
    }

    /** Returns once its standing pods run. */
    public static Kubelet with(Driver driver) throws Exception {
        if (running.filter(it -> it.driver == driver).isEmpty()) {
            running = Optional.empty();
            Guest.sh(
                    "\"$1\" start \"$2\" 'featureGates: {KubeletPSI: true}'",
                    script(),
                    driver.name().toLowerCase(Locale.ROOT));
            Kubelet kubelet = new Kubelet(driver);
            kubelet.runStandingPods();
            running = Optional.of(kubelet);
        }
        return running.orElseThrow();
    }

    private void runStandingPods() throws Exception {
        write(TestPod.ofImage(GOLD, IMAGE)
                .running("dd if=/dev/zero of=/dev/shm/fill bs=1M count=8; " + TestPod.IDLE)
                .limit("cpu", "250m")
                .limit("memory", "64Mi"));
        write(TestPod.ofImage(CAPPED, IMAGE)
                .running(TestPod.BUSY)
                .request("cpu", "10m")
                .limit("cpu", "20m")
                .request("memory", "16Mi")
                .limit("memory", "32Mi"));
        write(TestPod.ofImage(FREE, IMAGE).running(TestPod.IDLE));
        for (String name : STANDING) {
            awaitRunning(name);
        }
    }

    private static Path script() {
        return Guest.checkout().resolve("test-fixtures/guest/kubelet-node");
    }

    private static void stopWithTheTests() {
        try {
            Guest.sh("\"$1\" stop", script());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public Driver driver() {
        return driver;
    }

    /** The kubelet adds the node's name to a static pod's. */
    public static String nameOf(String manifestName) {
        return manifestName + "-node";
    }

    /** Adds or replaces a static pod, on the host's network, which is quicker to set up. Does not wait. */
    public void write(TestPod pod) throws IOException {
        Path draft = Files.writeString(
                MANIFESTS.resolveSibling("draft"),
                pod.spec(spec -> spec.put("hostNetwork", true)).json());
        Files.move(draft, MANIFESTS.resolve(pod.name() + ".json"), StandardCopyOption.ATOMIC_MOVE);
    }

    /** Does not wait for the pod to end. */
    public void remove(String manifestName) throws IOException {
        Files.deleteIfExists(MANIFESTS.resolve(manifestName + ".json"));
    }

    /** The pod as the kubelet has it, once its first container runs. */
    public JsonNode awaitRunning(String manifestName) throws Exception {
        return Await.value(
                manifestName + " to run",
                () -> pod(manifestName),
                pod -> pod.at("/status/containerStatuses/0/state").has("running"));
    }

    /** A missing node if the kubelet has no such pod. */
    public JsonNode pod(String manifestName) throws IOException, InterruptedException {
        for (JsonNode pod : Json.MAPPER.readTree(get("/pods")).path("items")) {
            if (pod.at("/metadata/name").asText().equals(nameOf(manifestName))) {
                return pod;
            }
        }
        return Json.MAPPER.missingNode();
    }

    /** A route of its read-only port. */
    public String get(String route) throws IOException, InterruptedException {
        return Guest.get(READ_ONLY_PORT, route);
    }
}
