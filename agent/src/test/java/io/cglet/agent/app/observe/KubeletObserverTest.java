package io.cglet.agent.app.observe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.cglet.agent.app.policies.MachineTargets;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.TargetSearch;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.managers.cgroup.PolicyManager;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.MeteredPod;
import io.cglet.agent.report.oom.FakeEvidence;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.FakeProcessTable;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A kubelet's cgroups on the simulated kernel, its files in a folder, and its API on loopback. */
class KubeletObserverTest {
    private static final String UID = "11111111-2222-3333-4444-555555555555";
    private static final String FIRST = "a".repeat(64);
    private static final String SECOND = "b".repeat(64);
    private static final String SANDBOX = "c".repeat(64);
    private static final CgroupPath POD = CgroupPath.of("/kubepods/burstable/pod" + UID);
    private static final String LIMIT = "\"cglet/io\": \"/dev/vdb wbps=2Mi\"";

    @TempDir
    Path root;

    private final ManualClock clock = new ManualClock();
    private final EventLog events = new EventLog(clock, "node", event -> {});
    private final FakeEvidence evidence = new FakeEvidence(clock);
    private final List<String> writes = new ArrayList<>();
    private SimulatedKernel kernel;
    private HttpServer kubelet;
    private KubeletObserver observer;
    private PolicyManager policies;
    private Runnable arrival;
    private volatile String answer = podList("");

    private static String podList(String annotations) {
        return """
                {"kind": "PodList", "items": [{
                  "metadata": {"name": "web-5d9-x", "namespace": "shop", "uid": "%s", "annotations": {%s},
                    "labels": {"pod-template-hash": "5d9"}, "ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d9"}]},
                  "spec": {"containers": [{"name": "app", "image": "web:1",
                    "resources": {"requests": {"cpu": "100m", "memory": "32Mi"}, "limits": {"memory": "64Mi"}}}]},
                  "status": {"phase": "Running"}}]}
                """.formatted(UID, annotations);
    }

    @BeforeEach
    void serve() throws IOException {
        kubelet = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        kubelet.createContext("/pods", exchange -> {
            try (exchange) {
                byte[] body = answer.getBytes(UTF_8);
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        kubelet.start();
    }

    @AfterEach
    void stopServing() {
        kubelet.stop(0);
    }

    private NodeConfig settings(boolean enforceIo) {
        URI url = URI.create("http://127.0.0.1:" + kubelet.getAddress().getPort());
        return config("{cglet: {enforceIo: " + enforceIo + ", kubelet: {url: '" + url + "'}}}");
    }

    private static NodeConfig config(String yaml) {
        return ConfigReader.read("c.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
    }

    private void boot(CgroupVersion version) throws IOException {
        kernel = new SimulatedKernel(version, new FakeProcessTable());
        Files.createDirectories(root.resolve("var/log/pods/shop_web-5d9-x_" + UID + "/app"));
        Files.createDirectories(root.resolve("var/log/containers"));
        make(POD.child(SANDBOX));
        runContainer(FIRST);
    }

    private void make(CgroupPath path) {
        CgroupSettings limited = CgroupSettings.DEFAULTS.withIoLimits(Map.of(new BlockDevice(8, 0), ioOf(9999)));
        assertThat(kernel.cgroups()
                        .converge(List.of(new CgroupTarget(path, limited)))
                        .failures())
                .isEmpty();
        kernel.cgroups()
                .converge(
                        List.of(new CgroupTarget(path, CgroupSettings.DEFAULTS, Optional.of(Set.of(Setting.IO_MAX)))));
    }

    private static IoLimit ioOf(long writeBps) {
        return new IoLimit(Limit.UNLIMITED, Limit.of(writeBps), Limit.UNLIMITED, Limit.UNLIMITED);
    }

    private void runContainer(String id) throws IOException {
        make(POD.child(id));
        logOf(id);
    }

    private void logOf(String id) throws IOException {
        Files.createFile(root.resolve("var/log/containers/web-5d9-x_shop_app-" + id + ".log"));
    }

    private void start(NodeConfig settings) throws IOException {
        if (observer != null) {
            observer.close();
        }
        StateDir stateDir = new StateDir(Files.createDirectories(root.resolve("state")));
        DiskResolver disks = path -> {
            if (!path.toString().equals("/dev/vdb")) {
                throw new IOException(path + " does not exist");
            }
            return new BlockDevice(254, 16);
        };
        observer = new KubeletObserver(
                new KubeletObserver.Dependencies(
                        new Inventory(kernel.reader(), root, stateDir),
                        kernel.cgroups(),
                        evidence,
                        (parents, listener) -> arrival = listener,
                        () -> policies.noteChange(),
                        events,
                        clock,
                        Runnable::run,
                        () -> {}),
                settings.observing());
        policies = new PolicyManager(
                new PolicyManager.Dependencies(
                        new ManagedCgroups.Context(kernel.cgroups(), events, clock, Runnable::run, Runnable::run),
                        Optional.empty(),
                        new MachineTargets(
                                new TargetSearch(new Inventory(kernel.reader(), root, stateDir), OptionalInt.empty()),
                                any -> new MachineTargets.KubeletPods(observer.pods(), List.of()),
                                parents -> {}),
                        stateDir,
                        NodeResources.of(Machine.detect()),
                        disks,
                        true),
                settings);
        policies.offer(List.of(), true);
        advance(Duration.ofSeconds(1));
    }

    private void noteWrites() {
        kernel.failWrites((path, file) -> !writes.add(file), Errno.EIO);
    }

    private Moment pass() {
        Moment next = observer.pass();
        return Moment.earlier(next, policies.pass().orElse(next));
    }

    /** Makes a pass only when one is asked for. */
    private void advance(Duration duration) {
        Moment until = clock.now().plus(duration);
        for (Moment next = pass(); !until.isBefore(next); next = pass()) {
            clock.advance(Moment.later(next, clock.now()).since(clock.now()));
        }
        clock.advance(until.since(clock.now()));
    }

    private void report(String annotations) {
        answer = podList(annotations);
        advance(Duration.ofSeconds(21));
    }

    private String limitOf(String container) throws IOException {
        return kernel.cgroups().version() == CgroupVersion.V2
                ? kernel.read(POD, "io.max")
                : kernel.read(POD.child(container), "blkio.throttle.write_bps_device");
    }

    private List<String> messages(String reason) {
        return events.all().stream()
                .filter(it -> it.reason().equals(reason))
                .map(Event::message)
                .toList();
    }

    @ParameterizedTest
    @EnumSource
    void listsPodsWithTheirSpecsAndWritesNothing(CgroupVersion version) throws IOException {
        boot(version);
        noteWrites();
        start(settings(false));
        report(LIMIT);

        assertThat(observer.containers()).singleElement().satisfies(app -> {
            assertThat(app.subject()).hasToString("shop/web-5d9-x/app");
            assertThat(app.requests()).isEqualTo(new Amounts(100, 32 << 20));
            assertThat(app.limits()).isEqualTo(new Amounts(0, 64 << 20));
        });
        MeteredPod metered = observer.pods().get(0).metered();
        assertThat(metered.running()).isEqualTo(Map.of("app", POD.child(FIRST)));
        assertThat(metered.object().at("/status/phase").asText()).isEqualTo("Running");
        assertThat(metered.containerStatuses())
                .map(it -> it.path("image").asText())
                .containsExactly("web:1");
        assertThat(writes).isEmpty();
        assertThat(events.all()).isEmpty();
    }

    @Test
    void withoutTheApiPodsAreNamedByTheirLogsAndItSaysSoOnce() throws IOException {
        boot(CgroupVersion.V2);
        Files.createFile(root.resolve("var/log/pods/shop_web-5d9-x_" + UID + "/app/3.log"));
        kernel.write(POD.child(FIRST), "memory.max", "67108864");
        start(NodeConfig.DEFAULTS);
        kernel.cgroups().remove(POD.child(FIRST));
        advance(Duration.ofMinutes(1));

        assertThat(observer.containers()).singleElement().satisfies(app -> {
            assertThat(app.subject()).hasToString("shop/web-5d9-x/app");
            assertThat(app.running()).isEmpty();
            assertThat(app.restarts()).isEqualTo(3);
            assertThat(app.limits().memoryBytes()).isEqualTo(64 << 20);
        });
        assertThat(events.all()).singleElement().satisfies(event -> {
            assertThat(event.message()).contains("cglet.kubelet.url");
            assertThat(event.count()).isOne();
        });
    }

    @Test
    void findsTheReadOnlyPortInTheKubeletsConfiguration() {
        NodeConfig config = ConfigReader.read("k.yaml", "{readOnlyPort: 1234, address: 0.0.0.0}".getBytes(UTF_8))
                .config()
                .orElseThrow();
        assertThat(KubeletSpecs.readOnlyPortOf(config).orElseThrow().url()).hasToString("http://127.0.0.1:1234");
        assertThat(KubeletSpecs.readOnlyPortOf(NodeConfig.DEFAULTS)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aWorkersKillIsOneEventWithinASecondAndAfterARestart(CgroupVersion version) throws IOException {
        boot(version);
        start(settings(false));
        kernel.recordOomKill(POD.child(FIRST));
        advance(Duration.ofMillis(500));
        assertThat(events.kills()).map(it -> it.subject().toString()).containsExactly("shop/web-5d9-x/app");

        start(settings(false));
        advance(Duration.ofMinutes(1));
        assertThat(events.kills()).hasSize(1);
    }

    @Test
    void theKernelsLogTellsOfAContainerThatWasNeverListed() throws IOException {
        boot(CgroupVersion.V2);
        start(settings(false));
        logOf(SECOND);
        evidence.log(42, "java", POD.child(SECOND), POD.child(SECOND));
        observer.heardOfKill();
        advance(Duration.ofMillis(500));
        start(settings(false));
        advance(Duration.ofMinutes(2));

        assertThat(messages("OOMKilled"))
                .singleElement()
                .asString()
                .contains("process 42 (java", "in container app", "the container hit its limit of 64Mi");
    }

    @Test
    void withoutTheLogThePodsCountTellsOfIt() throws IOException {
        boot(CgroupVersion.V2);
        start(settings(false));
        make(POD.child(SECOND));
        kernel.recordOomKill(POD.child(SECOND));
        kernel.cgroups().remove(POD.child(SECOND));
        advance(Duration.ofMillis(500));
        assertThat(events.kills()).map(it -> it.subject().toString()).containsExactly("shop/web-5d9-x");
    }

    @ParameterizedTest
    @EnumSource
    void theIoLimitFollowsTheAnnotationAndNothingElseIsWritten(CgroupVersion version) throws IOException {
        boot(version);
        start(settings(true));
        report(LIMIT);
        assertThat(limitOf(FIRST)).contains("254:16", "2097152");

        runContainer(SECOND);
        noteWrites();
        arrival.run();
        advance(Duration.ofMillis(500));
        assertThat(limitOf(SECOND)).contains("2097152");

        answer = podList("");
        start(settings(true));
        assertThat(limitOf(FIRST)).isEmpty();
        assertThat(limitOf(SECOND)).isEmpty();
        assertThat(writes).containsOnly(version == CgroupVersion.V2 ? "io.max" : "blkio.throttle.write_bps_device");
        assertThat(messages("IoLimited")).last().asString().startsWith("Lifted");
    }

    @Test
    void someoneElsesLimitIsLeftAloneAndOursIsPutBack() throws IOException {
        boot(CgroupVersion.V2);
        kernel.write(POD, "io.max", "254:16 wbps=5000");
        start(settings(true));
        report("");
        assertThat(limitOf(FIRST)).contains("wbps=5000");

        report(LIMIT);
        kernel.write(POD, "io.max", "254:16 wbps=max");
        advance(Duration.ofSeconds(10));
        assertThat(limitOf(FIRST)).contains("wbps=2097152");
    }

    @Test
    void aBadAnnotationOrASilentKubeletChangesNothing() throws IOException {
        boot(CgroupVersion.V2);
        start(settings(true));
        report(LIMIT);
        report("\"cglet/io\": \"/dev/vdb wbps=fast\"");
        advance(Duration.ofMinutes(1));
        report("\"cglet/io\": \"/dev/nope wbps=1Mi\"");
        advance(Duration.ofMinutes(1));
        assertThat(messages("FailedIoLimit"))
                .satisfiesExactly(
                        first -> assertThat(first).contains("fast"),
                        second -> assertThat(second).contains("/dev/nope"));

        answer = "<html>password";
        start(settings(true));
        advance(Duration.ofMinutes(1));
        assertThat(limitOf(FIRST)).contains("wbps=2097152");
        assertThat(messages(KubeletSpecs.REASON))
                .singleElement()
                .asString()
                .contains("not JSON")
                .doesNotContain("password");
    }

    @Test
    void aListOfLimitedPodsInTheFirstFormatIsRead() throws IOException {
        boot(CgroupVersion.V2);
        kernel.write(POD, "io.max", "254:16 wbps=5000");
        Files.writeString(
                Files.createDirectories(root.resolve("state")).resolve("io-limited.json"),
                "{\"version\":1,\"data\":{\"uids\":[\"" + UID + "\"]}}");
        start(settings(true));
        assertThat(limitOf(FIRST)).isEmpty();
    }

    @Test
    void aLimitStaysWhenEnforcementIsTurnedOff() throws IOException {
        boot(CgroupVersion.V2);
        start(settings(true));
        report(LIMIT + ", \"cglet/pids\": \"9\"");
        assertThat(kernel.read(POD, "pids.max")).as("enforceIo is for IO alone").isEqualTo("max");
        start(settings(false));
        report("");
        assertThat(limitOf(FIRST)).contains("wbps=2097152");
    }
}
