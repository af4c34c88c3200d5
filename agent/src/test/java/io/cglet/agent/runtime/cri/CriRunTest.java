package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.testing.Await;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs and sandboxes with runtimes that differ, that fail, or that know more than cglet's records. */
class CriRunTest extends CriFixture {
    private static CgroupSettings cpu(long millis) {
        return CgroupSettings.DEFAULTS.withCpuShares(CpuShares.ofMillis(millis), WeightCurve.LINEAR);
    }

    private List<String> awaitWarnings(String reason) throws Exception {
        return Await.value(
                reason,
                () -> events.stream()
                        .filter(it -> it.reason().equals(reason))
                        .map(Event::message)
                        .toList(),
                seen -> !seen.isEmpty());
    }

    private CriFiles files(ContainerId id) {
        return CriFiles.of(new StateDir(folder), id);
    }

    @ParameterizedTest
    @CsvSource({"false, LINEAR", "false, QUADRATIC", "true, LINEAR", "true, QUADRATIC"})
    void theRuntimesCurveIsReadFromTheCgroupAndKnownToTheNextAgent(boolean crio, WeightCurve curve) throws IOException {
        cri.crio = crio;
        cri.curve = curve;

        assertThat(run(ofImage("app:1", ""), cpu(1000), Map.of()).hasQuadraticWeight())
                .isEqualTo(curve == WeightCurve.QUADRATIC);
        start("");

        assertThat(runtime.recover().get(0).hasQuadraticWeight()).isEqualTo(curve == WeightCurve.QUADRATIC);
    }

    @Test
    void whereBothCurvesGiveTheSameWeightAResizeShowsWhichItIs() {
        cri.curve = WeightCurve.QUADRATIC;
        Run run = run(ofImage("app:1", ""), cpu(0), Map.of());
        assertThat(run.hasQuadraticWeight()).isFalse();

        run.update(cpu(1000)).join();

        assertThat(run.hasQuadraticWeight()).isTrue();
    }

    @Test
    void anUpdateNamesTheLimitsThatAreLiftedAndIsNotSentAgainByTheNextAgent() throws IOException {
        CgroupSettings limited = cpu(100).withCpuQuotaMicros(Limit.of(10_000))
                .withMemoryMax(Limit.of(64 << 20))
                .withMemoryHigh(Limit.of(32 << 20));
        Run run = run(ofImage("app:1", ""), limited, Map.of());
        assertThat(run.needsUpdate(limited)).isFalse();
        assertThat(run.needsUpdate(cpu(100))).isTrue();

        run.update(cpu(100)).join();
        start("");

        Cri.LinuxContainerResources sent = cri.updates.get(0);
        assertThat(sent.getCpuQuotaMicros()).isEqualTo(-1);
        assertThat(sent.getMemoryBytes()).isEqualTo(Long.MAX_VALUE);
        assertThat(sent.getUnifiedMap()).containsEntry("memory.high", "max");
        assertThat(runtime.recover().get(0).needsUpdate(cpu(100))).isFalse();
    }

    @Test
    void aRefusedUpdateIsReportedOnceAndStaysDue() throws Exception {
        Run run = run(ofImage("app:1", ""));
        cri.errors.put("UpdateContainerResources", "runc did not terminate");

        assertThatThrownBy(run.update(cpu(500))::join).hasMessageContaining("runc did not terminate");
        assertThatThrownBy(run.update(cpu(500))::join).hasMessageContaining("runc did not terminate");

        assertThat(awaitWarnings("FailedSync")).singleElement().asString().contains("runc did not terminate");
        assertThat(run.needsUpdate(cpu(500))).isTrue();
    }

    @Test
    void aContainerThatTheRuntimeWillNotStopGetsItsSignalAllTheSame() throws Exception {
        Run run = run(ofImage("app:1", ""));
        cri.errors.put("StopContainer", "shim is gone");

        run.signal(Signal.TERM);

        assertThat(run.watch().join().code()).hasValue(143);
        assertThat(awaitWarnings("FailedKillPod")).singleElement().asString().contains("shim is gone");
    }

    @Test
    void aStatusThatKeepsFailingIsReportedAndNeitherEndsTheRunNorLosesItsCode() throws Exception {
        cri.errors.putAll(Map.of("ContainerStatus", "database is locked", "RemoveContainer", "device is busy"));
        CompletableFuture<Run.End> end = run(ofImage("app:1", "")).watch();

        assertThat(awaitWarnings("FailedSync")).singleElement().asString().contains("database is locked");
        assertThat(end).isNotDone();

        cri.kill("container1");
        cri.errors.remove("ContainerStatus");
        assertThat(end.join().code()).hasValue(137);
        assertThat(awaitWarnings("ContainerGCFailed"))
                .singleElement()
                .asString()
                .contains("device is busy");
    }

    @Test
    void aSandboxWithoutAProcessServesUntilTheRuntimeSaysThatItHasStopped() throws IOException {
        cri.crio = true;
        PodContext pod = ofImage("app:1", "");
        assertThat(run(pod).pid()).isPresent();
        start("");
        Sandbox first = runtime.recoverSandbox(pod, false).join().orElseThrow();
        assertThat(prepare(pod)).isEqualTo(first);

        cri.kill(first.id());

        assertThat(prepare(pod).id()).isNotEqualTo(first.id());
        assertThat(first.lost()).isDone();
    }

    @Test
    void damagedRecordsAreRestoredFromTheRuntime() throws Exception {
        cri.curve = WeightCurve.QUADRATIC;
        PodContext pod = ofImage("app:1", "hostUsers: false,");
        Run before = run(pod, cpu(1000), Map.of());
        Files.writeString(files(before.id()).recordFile(), "{\"vers");
        Files.writeString(folder.resolve("sandboxes/" + pod.uid() + "/sandbox.json"), "");
        start("");
        assertThat(runtime.recover()).isEmpty();

        Run run = runtime.restoreRun(
                        pod, before.id(), before.ids().orElseThrow(), before.startedAt(), CpuShares.DEFAULT)
                .orElseThrow();
        CompletableFuture<Run.End> end = run.watch();

        assertThat(run.hasQuadraticWeight()).isTrue();
        Await.value("its process", run::pid, before.pid()::equals);
        Await.value("its address", run::address, "10.0.0.2"::equals);
        assertThat(prepare(pod).id()).isEqualTo("sandbox1");
        prepare(ofImage("app:1", "hostUsers: false,"));
        assertThat(cri.sandboxes)
                .map(it -> it.getConfig()
                        .getLinux()
                        .getSecurity()
                        .getNamespaces()
                        .getUsers()
                        .getUids(0)
                        .getHost())
                .containsExactly(65_536, 131_072);
        cri.kill("container1");
        assertThat(end.join().code()).hasValue(137);
    }

    @Test
    void aLogThatGrewWhileTheAgentWasAwayIsCutToItsNewestLines() throws Exception {
        PodContext pod = ofImage("app:1", "");
        run(pod);
        RunLog files = new RunLog(folder.resolve("var/log/pods/default_web_" + pod.uid() + "/app"), 0);
        List<String> lines = IntStream.range(0, 20_000)
                .mapToObj(n -> "2026-01-01T00:00:00Z stdout F " + n)
                .toList();
        start("containerLogMaxSize: 16Ki");
        Files.write(files.current(), lines);

        var unused = runtime.recover().get(0).watch();

        Await.value(
                "the cut", () -> files.rotated(1).toFile().length(), bytes -> bytes > 63 << 10 && bytes <= 64 << 10);
        assertThat(lines).endsWith(Files.readAllLines(files.rotated(1)).toArray(String[]::new));
    }

    @Test
    void aLogThatTheRuntimeWillNotReopenIsReported() throws Exception {
        cri.errors.put("ReopenContainerLog", "too many open files");

        var unused = run(ofImage("app:1", "")).watch();

        assertThat(awaitWarnings("FailedSync").get(0)).contains("too many open files");
    }

    @ParameterizedTest
    @EnumSource(CgroupDriver.class)
    void theDriverIsAskedOfRuntimeConfig(CgroupDriver driver) {
        assertThat(CgroupDriver.ofRuntime(config.images())).isEmpty();

        cri.driver = Optional.of(Cri.CgroupDriver.valueOf(driver.name()));

        assertThat(CgroupDriver.ofRuntime(config.images())).hasValue(driver);
    }

    @Test
    void containerdBefore2ShowsItsDriverInAConfigurationOfAnySize() {
        cri.status = Cri.StatusResponse.newBuilder()
                .putInfo("other", "x".repeat(200_000))
                .putInfo("config", """
                {"containerd": {"defaultRuntimeName": "runc", "runtimes": {"runc": {"runtimeType": "io.containerd.runc.v2", "options": {"SystemdCgroup": true}}}}}""")
                .build();

        assertThat(CgroupDriver.ofRuntime(config.images())).hasValue(CgroupDriver.SYSTEMD);
    }

    @Test
    void theUserThatTheRuntimeTellsOfIsKnownToTheNextAgent() throws IOException {
        assertThat(run(ofImage("old:1", "")).ids().flatMap(RuntimeIds::facts).flatMap(RuntimeIds.Facts::user))
                .isEmpty();
        cri.user = Cri.ContainerUser.newBuilder()
                .setLinux(
                        Cri.LinuxContainerUser.newBuilder().setUid(7).setGid(8).addSupplementalGroups(9))
                .build();
        run(ofImage("app:1", ""));
        start("");

        assertThat(runtime.recover())
                .map(run -> run.ids().flatMap(RuntimeIds::facts).orElseThrow())
                .contains(new RuntimeIds.Facts(Optional.of(new RuntimeIds.User(7, 8, List.of(9L))), true));
    }

    @Test
    void theNodeListsItsLargestImagesAndLearnsOfAPull() throws IOException {
        prepare(ofImage("small:1", ""));
        assertThat(runtime.list()).hasSize(1);
        cri.images.put(
                "large",
                Cri.Image.newBuilder()
                        .setId("large")
                        .setBytes(999)
                        .addTags("large:1")
                        .addDigests("large@sha256:0")
                        .build());
        prepare(ofImage("other:1", ""));

        ObjectNode node = Json.MAPPER.createObjectNode();
        NodeJson.putImages(node, runtime.list(), 2);

        assertThat(node.at("/status/images")).hasToString("""
        [{"sizeBytes":999,"names":["large@sha256:0","large:1"]},{"sizeBytes":100,"names":["docker.io/library/other:1"]}]""");
    }

    @Test
    void theImageIsPulledWhileTheFirstSandboxIsMade() {
        cri.beforeSandbox = () -> Await.until(() -> assertThat(cri.pulls).isNotEmpty());

        run(ofImage("app:1", ""));

        assertThat(cri.pulls)
                .singleElement()
                .extracting(Cri.PullImageRequest::getSandboxConfig)
                .isEqualTo(cri.sandboxes.get(0).getConfig());
    }

    @Test
    void theRuntimesOwnSandboxImageIsLeftToItToPull() {
        cri.status = Cri.StatusResponse.newBuilder()
                .putInfo("config", "{\"sandboxImage\": \"pause:1\"}")
                .build();
        cri.beforeSandbox = () -> cri.load("pause:1");

        run(ofImage("pause:1", ""));

        assertThat(cri.calls)
                .containsSubsequence("PodSandboxStatus", "ImageStatus")
                .doesNotContain("PullImage");
    }

    @Test
    void aSandboxThatKeepsFailingIsNamedAndPullsOnlyOnce() {
        cri.errors.put("PullImage", "the registry is down");
        cri.beforeSandbox = () -> {
            Await.until(() -> assertThat(cri.calls).contains("PullImage"));
            throw new IllegalStateException("no address is left");
        };
        PodContext pod = ofImage("app:1", "");

        for (int tries = 0; tries < 3; tries++) {
            assertThat(refusal(pod)).hasMessageContaining("no address is left");
            clock.advance(Duration.ofMinutes(1));
        }

        assertThat(cri.calls).containsOnlyOnce("ImageStatus", "PullImage");
    }

    @Test
    void aNewPodTakesOnlyTheCallsThatDoItsWorkOrTellItsProcess() {
        cri.load("app:1");
        run(ofImage("app:1", ""));
        clock.advance(Duration.ofMinutes(1));
        cri.calls.clear();

        run(ofImage("app:1", ""));
        assertThat(cri.calls)
                .containsSubsequence("RunPodSandbox", "PodSandboxStatus")
                .endsWith("CreateContainer", "StartContainer", "ContainerStatus")
                .containsExactlyInAnyOrder(
                        "RunPodSandbox",
                        "PodSandboxStatus",
                        "ImageStatus",
                        "CreateContainer",
                        "StartContainer",
                        "ContainerStatus");

        run(inCluster(ofImage("app:1", "")));
        assertThat(cri.calls).contains("ListPodSandbox").doesNotContain("Status");

        run(pod("containers: [{name: app, image: 'app:1', ports: [{containerPort: 80, hostPort: 80}]}]"));
        assertThat(cri.calls).contains("Status");
    }

    @Test
    void aClustersPodThatAsksForAppArmorIsRejectedWhereTheKernelLacksIt() {
        Function<String, Pod> asking =
                type -> inCluster(ofImage("app:1", "securityContext: {appArmorProfile: {type: " + type + "}},"))
                        .pod();
        BiFunction<Pod, Boolean, List<String>> refusals = (pod, enabled) -> CriSupport.of(
                        pod,
                        config.images(),
                        Optional.of(new RuntimeFacts(
                                Cri.VersionResponse.getDefaultInstance(),
                                cri.status,
                                Optional.empty(),
                                Optional.empty(),
                                enabled)))
                .refusals();

        assertThat(refusals.apply(asking.apply("RuntimeDefault"), false))
                .singleElement()
                .asString()
                .contains("AppArmor is not enabled");
        assertThat(refusals.apply(asking.apply("RuntimeDefault"), true)).isEmpty();
        assertThat(refusals.apply(asking.apply("Unconfined"), false)).isEmpty();
    }

    @Test
    void aNetworkThatTheRuntimeLosesIsNoticedWithoutAStart() {
        prepare(ofImage("app:1", ""));
        cri.status = cri.status.toBuilder()
                .setConditions(Cri.RuntimeStatus.newBuilder()
                        .addAll(Cri.RuntimeCondition.newBuilder()
                                .setType("NetworkReady")
                                .setMessage("no CNI")))
                .build();

        Await.until(() ->
                assertThat(runtime.status().flatMap(RuntimeStatus::notYet)).isPresent());
    }
}
