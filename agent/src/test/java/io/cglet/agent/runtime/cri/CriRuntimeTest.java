package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.process.OsStrings;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the guest's containerd 1.6 cannot show, or only slowly. */
class CriRuntimeTest extends CriFixture {
    private static final String ALL_NEW_FEATURES = """
            hostUsers: false, os: {name: linux}, securityContext: {supplementalGroupsPolicy: Strict},
            volumes: [{name: data, image: {reference: 'data:1'}}, {name: root, hostPath: {path: /}}],
            containers: [{name: app, image: 'app:1', lifecycle: {stopSignal: SIGUSR1}, securityContext: {procMount: Unmasked},
              volumeMounts: [{name: data, mountPath: /data, subPath: part}, {name: root, mountPath: /host, readOnly: true, recursiveReadOnly: Enabled}]}]""";

    @Test
    void aRuntimeThatHasTheFeaturesOfKubernetes133IsGivenThem() {
        run(pod(ALL_NEW_FEATURES));
        run(pod(ALL_NEW_FEATURES));

        Cri.ContainerConfig container = cri.containers.get(0);
        Cri.LinuxContainerSecurityContext security = container.getLinux().getSecurity();
        assertThat(cri.sandboxes)
                .map(it -> it.getConfig()
                        .getLinux()
                        .getSecurity()
                        .getNamespaces()
                        .getUsers()
                        .getUids(0)
                        .getHost())
                .containsExactly(65_536, 131_072);
        assertThat(security.getNamespaces().getUsers().getMode()).isEqualTo(Cri.NamespaceMode.POD);
        assertThat(security.getStrictGroups()).isTrue();
        assertThat(security.getMaskedPathsList()).isEmpty();
        assertThat(container.getStopSignal()).isEqualTo(29);
        assertThat(container.getMounts(0).getImage().getImage()).isEqualTo("id-of-docker.io/library/data:1");
        assertThat(container.getMounts(0).getImageSubPath()).isEqualTo("part");
        assertThat(container.getMounts(1).getRecursiveReadOnly()).isTrue();
        assertThat(container.getMounts(1).getGids(0).getHost()).isEqualTo(65_536);
    }

    @Test
    void oneThatLacksThemGetsNoSandboxAndEachIsNamed() {
        cri.version = "1.6.20~ds1";
        cri.status = Cri.StatusResponse.getDefaultInstance();

        assertThat(refusal(pod(ALL_NEW_FEATURES)).getMessage())
                .contains(
                        "hostUsers: false needs containerd 2.0",
                        "Strict needs containerd 2.0",
                        "Enabled needs containerd 2.0",
                        "image volume needs containerd 2.1",
                        "this is containerd 1.6.20~ds1");
        assertThat(cri.sandboxes).isEmpty();
    }

    @Test
    void anotherCgroupDriverIsNamedAndMakesTheNodeNotReady() {
        cri.status = Cri.StatusResponse.newBuilder().putInfo("config", """
                {"containerd": {"defaultRuntimeName": "runc", "runtimes": {"runc": {"runtimeType": "io.containerd.runc.v2", "options": {"SystemdCgroup": true}}}}}""").build();

        assertThat(refusal(ofImage("app:1", "")).getMessage())
                .contains("containerd uses the systemd cgroup driver", "stop the pods with cglet daemon --stop-pods");
        assertThat(runtime.status().flatMap(RuntimeStatus::trouble)).isPresent();
        assertThat(events).map(Event::reason).contains("NodeNotReady");
    }

    @Test
    void aVariableThatIsNotUtf8IsRefusedByName() {
        Throwable failure = catchThrowable(() -> run(
                ofImage("app:1", ""), CgroupSettings.DEFAULTS, Map.of("KEY", OsStrings.decode(new byte[] {(byte) 0xff
                }))));

        assertThat(NotReady.in(failure).orElseThrow()).hasMessageContaining("env KEY holds bytes");
        assertThat(cri.containers).isEmpty();
    }

    @Test
    void aFailedPullWaitsTwiceAsLongEachTime() {
        PodContext pod = ofImage("registry.test/private/app:1", "");
        for (int waitSeconds : List.of(10, 20, 40)) {
            assertThat(refusal(pod).statusReason().reason()).isEqualTo("ErrImagePull");
            clock.advance(Duration.ofSeconds(waitSeconds - 1));
            assertThat(refusal(pod).statusReason().reason()).isEqualTo("ImagePullBackOff");
            clock.advance(Duration.ofSeconds(1));
        }
        assertThat(cri.pulls).hasSize(3);
        assertThat(refusal(ofImage("Not An Image", "")).statusReason().reason()).isEqualTo("InvalidImageName");
    }

    @Test
    void aPrivateImageStaysPrivateUnderTheNextAgent() throws IOException {
        prepare(ofImage("registry.test/private/app:1", "imagePullSecrets: [{name: login}],"));
        start("");

        prepare(ofImage("registry.test/private/app:1", "imagePullSecrets: [{name: login}],"));
        assertThat(cri.pulls).hasSize(1);
        assertThat(refusal(ofImage("registry.test/private/app:1", "")).getMessage())
                .contains("401", "imagePullSecrets");
    }

    @Test
    void aCredentialProviderIsAskedOnceForAsLongAsItSays() throws IOException {
        Modes.set(Files.writeString(folder.resolve("helper"), """
                #!/bin/sh
                cat >>"$1"
                echo '{"cacheKeyType": "Registry", "cacheDuration": "1m", "auth": {"*.test": {"username": "u", "password": "'$WORD'"}}}'
                """), 0755);
        Files.writeString(
                folder.resolve("providers.yaml"),
                "providers: [{name: helper, matchImages: ['*.test'], apiVersion: v, args: [%s/asked], env: [{name: WORD, value: sesame}]}]"
                        .formatted(folder));
        start("cglet: {imageCredentialProviders: {config: providers.yaml, binDir: .}}");

        prepare(ofImage("registry.test/private/a:1", ""));
        prepare(ofImage("registry.test/private/b:1", ""));
        clock.advance(Duration.ofMinutes(1));
        prepare(ofImage("registry.test/private/c:1", ""));

        assertThat(Files.readAllLines(folder.resolve("asked")))
                .map(line -> line.replaceFirst(".*private/(.).*", "$1"))
                .containsExactly("a", "c");
    }

    @Test
    void onlyImagesThatCgletPulledAndNobodyNamesAreRemoved() throws IOException {
        cri.load("foreign");
        for (String image : List.of("foreign", "named:1", "old:1")) {
            prepare(ofImage(image, ""));
        }
        clock.advance(Duration.ofMinutes(3));
        prepare(ofImage("young:1", ""));
        runtime.configure(config, Set.of("docker.io/named:1"));

        runtime.freeDisk();

        assertThat(cri.pulls).hasSize(4);
        assertThat(cri.images.keySet())
                .map(name -> name.replace("docker.io/library/", ""))
                .containsOnly("foreign:latest", "named:1", "young:1");
    }

    @Test
    void theNextAgentAdoptsARunAndRemovesOnlyItsOwnSandbox() throws IOException {
        PodContext pod = ofImage("app:1", "");
        int pid = run(pod).pid().orElseThrow();
        cri.addSandbox(
                "foreign",
                Cri.PodSandboxConfig.newBuilder()
                        .putLabels(Labels.POD_UID, pod.uid())
                        .build());
        start("");

        Run adopted = runtime.recover().get(0);
        assertThat(adopted.pid()).hasValue(pid);
        assertThat(adopted.address()).isEqualTo("10.0.0.2");
        CompletableFuture<Run.End> end = adopted.watch();
        cri.kill("container1");
        assertThat(end.join().code()).hasValue(137);

        runtime.stopSandbox(pod.uid()).join();
        assertThat(cri.removedSandboxes).containsExactly("sandbox1");
        assertThat(runtime.hasSandbox(pod.uid())).isFalse();
    }

    @Test
    void onlyTheMachinesLastSearchLineCounts() throws IOException {
        Files.writeString(
                folder.resolve("resolv.conf"), "search old.test\nnameserver 192.0.2.1\nsearch a.test. b.test\n");
        start("resolvConf: " + folder.resolve("resolv.conf"));

        prepare(ofImage("app:1", ""));

        assertThat(cri.sandboxes.get(0).getConfig().getDns().getSearchesList()).containsExactly("a.test", "b.test");
    }

    @Test
    void whatContainersAddToTheirHostsFileIsCountedAndGoesWithTheSandbox() throws IOException {
        PodContext pod = ofImage("app:1", "");
        prepare(pod);
        byte[] megabyte = new byte[1 << 20];
        new Random(1).nextBytes(megabyte);
        Files.write(CriFiles.hosts(new StateDir(folder), pod.uid()), megabyte);
        assertThat(runtime.storage(pod.uid()).outsideLayers().bytes()).isBetween(1L << 20, 1100L << 10);

        runtime.stopSandbox(pod.uid()).join();
        assertThat(runtime.storage(pod.uid()).outsideLayers().bytes()).isZero();
    }

    private static PodContext withValues(PodContext pod, String value, String... configMaps) {
        Map<NamespacedName, ConfigMap> objects = Stream.of(configMaps)
                .map(name -> ConfigMap.of(Io.get(() -> Json.MAPPER.readTree(
                        "{\"metadata\": {\"name\": \"%s\"}, \"data\": {\"key\": \"%s\"}}".formatted(name, value)))))
                .collect(Collectors.toMap(ConfigMap::key, it -> it));
        return new PodContext(
                pod.uid(),
                pod.pod(),
                "",
                pod.cgroup(),
                Limit.UNLIMITED,
                new ConfigObjects(objects, Map.of()),
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                pod.dns(),
                pod.node(),
                false);
    }

    @Test
    void aVolumeWhoseConfigMapIsGoneKeepsItsFilesAndHoldsUpNoOther() {
        PodContext pod = pod("""
                volumes: [{name: a, configMap: {name: a}}, {name: b, configMap: {name: b}}],
                containers: [{name: app, image: 'app:1', volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]}]""");
        prepare(withValues(pod, "old", "a", "b"));

        assertThatThrownBy(volumes.refresh(withValues(pod, "new", "b"))::join)
                .hasMessageContaining("configmap \"a\" not found");

        Path volumes = folder.resolve("sandboxes/" + pod.uid() + "/volumes/configMap");
        assertThat(volumes.resolve("a/key")).hasContent("old");
        assertThat(volumes.resolve("b/key")).hasContent("new");
    }

    @Test
    void aSandboxThatDiesIsReplaced() {
        PodContext pod = ofImage("app:1", "");
        Sandbox first = prepare(pod);
        assertThat(prepare(pod)).isEqualTo(first);

        cri.kill(first.id());
        first.lost().join();

        assertThat(prepare(pod).id()).isNotEqualTo(first.id());
        assertThat(cri.removedSandboxes).containsExactly(first.id());
    }

    @Test
    void theSamplesOfFormatOneOpen() throws IOException {
        String uid = new UUID(0, 7).toString();
        Map<String, String> places = Map.of(
                "sandbox-1.json",
                "sandboxes/" + uid + "/sandbox.json",
                "run-1.json",
                "sandboxes/" + uid + "/containers/app/0.json",
                "images-1.json",
                "images.json");
        for (Map.Entry<String, String> sample : places.entrySet()) {
            Files.createDirectories(folder.resolve(sample.getValue()).getParent());
            try (InputStream in = getClass().getResourceAsStream(sample.getKey())) {
                Files.copy(in, folder.resolve(sample.getValue()));
            }
        }
        cri.load("registry.test/private/app:1");
        start("");

        PodContext any = ofImage("app:1", "");
        PodContext old = new PodContext(
                uid,
                any.pod(),
                "",
                any.cgroup(),
                any.memoryBytes(),
                any.objects(),
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                any.dns(),
                any.node(),
                false);
        assertThat(runtime.recoverSandbox(old, true).join().map(Sandbox::addresses))
                .hasValue(List.of("10.0.0.2"));
        assertThat(runtime.recover().get(0).watch().join())
                .isEqualTo(new Run.End(
                        OptionalInt.of(137), new Moment(61_000, 1_767_225_601_000L), "last words", true, false));
        assertThat(refusal(ofImage("registry.test/private/app:1", ""))
                        .statusReason()
                        .reason())
                .isEqualTo("ErrImagePull");
        assertThat(events).map(Event::reason).doesNotContain("StateWarning");
    }

    @Test
    void hostnameOverrideReplacesTheHostNameAndTheSubdomain() {
        prepare(ofImage("app:1", "hostname: a, subdomain: b, hostnameOverride: c.example,"));

        assertThat(cri.sandboxes.get(0).getConfig().getHostname()).isEqualTo("c.example");
    }

    @ParameterizedTest
    @CsvSource({"'', TARGET", "'shareProcessNamespace: true,', POD", "'hostPID: true,', NODE"})
    void anEphemeralContainerJoinsItsTargetUnlessThePodSharesItsProcesses(String sharing, Cri.NamespaceMode mode)
            throws IOException {
        PodContext pod = ofImage("app:1", sharing);
        RuntimeIds app = run(pod).ids().orElseThrow();
        PodContext debugged = new PodContext(
                pod.uid(),
                pod.pod()
                        .withEphemeralContainers(
                                List.of(Json.MAPPER.readTree("{\"name\": \"debugger\", \"image\": \"tools:1\"}"))),
                pod.handler(),
                pod.cgroup(),
                pod.memoryBytes(),
                pod.objects(),
                pod.storage(),
                pod.services(),
                pod.dns(),
                pod.node(),
                false);

        run(
                debugged,
                debugged.pod().spec().ephemeralContainers().get(0),
                CgroupSettings.DEFAULTS,
                Map.of(),
                Optional.of(app));

        Cri.NamespaceOption namespaces =
                cri.containers.get(1).getLinux().getSecurity().getNamespaces();
        assertThat(cri.sandboxes).hasSize(1);
        assertThat(namespaces.getPid()).isEqualTo(mode);
        assertThat(namespaces.getTarget()).isEqualTo(sharing.isEmpty() ? app.bareId() : "");
    }
}
