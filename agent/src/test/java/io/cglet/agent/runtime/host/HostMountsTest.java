package io.cglet.agent.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.NameFiles;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.process.MountHelper;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real mount namespaces: root's own, or an ordinary user's in a user namespace. */
class HostMountsTest extends HostFixture {
    private Map<String, String> settings = Map.of("a", "one");

    private static final class Unheard implements ContainerRuntime.Progress {
        @Override
        public void event(String reason, String message) {}

        @Override
        public void waitingFor(String what) {}
    }

    @BeforeEach
    void needNamespaces() throws IOException {
        String unshare = host.tools().require("unshare", "util-linux");
        List<String> trial = new ArrayList<>(
                host.agent().isRoot() ? List.of(unshare, "--mount") : MountHelper.unshareWords(unshare));
        trial.addAll(List.of(host.tools().sh(), "-c", ":"));
        assumeTrue(HostTools.run(trial, Map.of(), "").code() == 0, "this user can make no mount namespace");
    }

    /** In the fields, {@code @} stands for the test's folder. */
    private PodContext context(String uid, String volumeList, String fields) throws IOException {
        ObjectNode pod = pod("command: [x]").document();
        pod.withObject("/spec").set("volumes", yaml("[" + volumeList + "]"));
        pod.withObject("/spec/containers/0").setAll((ObjectNode) yaml("{" + fields + "}"));
        NamespacedName key = new NamespacedName("default", "settings");
        ObjectNode map = (ObjectNode) yaml("{kind: ConfigMap, metadata: {name: settings, namespace: default}}");
        settings.forEach(map.putObject("data")::put);
        return new PodContext(
                uid,
                Pod.of(pod),
                "",
                CGROUP,
                Limit.UNLIMITED,
                new ConfigObjects(Map.of(key, ConfigMap.of(map)), Map.of()),
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                ImageConfig.DEFAULTS.dns(),
                new NodeFacts("node", Run.LOOPBACK, Map.of()),
                false);
    }

    private JsonNode yaml(String text) throws IOException {
        return new YAMLMapper().readTree(text.replace("@", folder.toString()));
    }

    private CompletableFuture<Run> launch(PodContext pod, int attempt, String... argv) {
        volumes.prepare(pod, "app", false).join();
        runtime.prepare(pod, pod.pod().spec().containers().get(0), new Unheard())
                .join();
        return launch(pod.uid(), attempt, pod.pod(), Map.of("T", folder.toString()), argv);
    }

    private String output(PodContext pod, int attempt, String script) throws IOException {
        return outputOf(launch(pod, attempt, "sh", "-c", script).join());
    }

    private static String exec(Run run, String script) {
        return run.execQuietly(List.of("sh", "-c", script)).join().output();
    }

    private void remove(String uid) {
        volumes.release(uid, StopKind.FINAL).join();
        runtime.stopSandbox(uid).join();
    }

    @Test
    void aPodGetsItsAliasesAndItsResolverAndTheMachineKeepsItsOwn() throws IOException {
        PodContext plain = context(UID, "", "");
        ObjectNode document = plain.pod().document();
        document.withObject("/spec")
                .setAll(
                        (ObjectNode)
                                yaml(
                                        "{hostAliases: [{ip: 192.0.2.7, hostnames: [alias]}], dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.53]}}"));
        PodContext pod = new PodContext(
                UID,
                Pod.of(document),
                "",
                CGROUP,
                Limit.UNLIMITED,
                plain.objects(),
                plain.storage(),
                plain.services(),
                plain.dns(),
                plain.node(),
                false);

        assertThat(output(pod, 0, "cat /etc/resolv.conf /etc/hosts"))
                .isEqualTo("nameserver 192.0.2.53\n" + Files.readString(NameFiles.HOSTS) + "\n192.0.2.7\talias\n");
        runtime.forgetPod(UID);
        assertThat(host.runtimeDir().create().resolve("names")).isEmptyDirectory();
    }

    @Test
    void aReadOnlyMountIsNotWrittenAndAnEmptyDirIsNotTheMachines() throws IOException {
        Path readOnly = Files.createDirectory(folder.resolve("ro"));
        Path precious = Files.createFile(
                Files.createDirectory(folder.resolve("scratch")).resolve("precious"));
        PodContext pod = context(
                UID,
                "{name: ro, hostPath: {path: '@/ro'}}, {name: s, emptyDir: {}}",
                "volumeMounts: [{name: ro, mountPath: '@/ro', readOnly: true}, {name: s, mountPath: '@/scratch'}]");

        assertThat(output(pod, 0, "touch $T/ro/written; rm -f $T/scratch/*; echo kept >$T/scratch/own"))
                .contains("Read-only file system");
        assertThat(output(pod, 1, "cat $T/scratch/*; ls /proc/$$/fd; id -u; chmod 0 $T/scratch"))
                .isEqualTo("kept\n0\n1\n2\n" + host.agent().uid() + "\n");
        assertThat(Files.readString(Path.of("/proc/self/mountinfo"))).doesNotContain(folder.toString());
        remove(UID);

        assertThat(readOnly).isEmptyDirectory();
        assertThat(precious).exists();
        assertThat(folder.resolve("sandboxes")).isEmptyDirectory();
    }

    @Test
    void mountsNestAndNeedNoMountPointAndPathsStayText() throws IOException {
        PodContext pod =
                context(UID, "{name: m, emptyDir: {medium: Memory}}, {name: c, configMap: {name: settings}}", """
                workingDir: /cglet-test/new, volumeMounts: [{name: c, mountPath: '/cglet-test/$(x) "y; z'},
                  {name: m, mountPath: /cglet-test}, {name: c, mountPath: /etc/cglet-test/a.conf, subPath: a},
                  {name: m, mountPath: /etc/cglet-test-part, subPath: part}]""");

        assertThat(output(pod, 0, """
                        pwd; cat ../*z/a /etc/cglet-test/a.conf; echo >/etc/cglet-test-part/f; ls ../part
                        stat -fc %T .; grep -c ^root: /etc/passwd; mkdir /etc/lost 2>/dev/null || echo refused""")).isEqualTo("/cglet-test/new\noneonef\ntmpfs\n1\nrefused\n");
        assertThat(Path.of("/cglet-test")).doesNotExist();
        assertThat(Path.of("/etc/cglet-test")).doesNotExist();
        remove(UID);
        assertThat(host.runtimeDir().create().resolve("volumes")).isEmptyDirectory();
    }

    @Test
    void execSeesTheMountsAndTheirUpdatesAlsoAfterAdoption() throws IOException {
        String volume = "{name: c, configMap: {name: settings, defaultMode: 493}}";
        String mounts = "volumeMounts: [{name: c, mountPath: /cglet-test}]";
        settings = Map.of("tool", "#!/bin/sh\necho one");
        Run run = launch(context(UID, volume, mounts), 0, "sleep", "600").join();
        assertThat(run.execQuietly(List.of("/cglet-test/tool")).join().output()).isEqualTo("one\n");

        restart(host.tools());
        volumes.recover();
        Run adopted = runtime.recover().get(0);
        settings = Map.of("tool", "#!/bin/sh\necho two");
        volumes.refresh(context(UID, volume, mounts)).join();
        assertThat(exec(adopted, "/cglet-test/tool")).isEqualTo("two\n");

        RunRecord record = ((HostRun) adopted).record();
        host.processes().signalGroup(record.shim(), Signal.KILL);
        Await.until(() -> assertThat(List.of(record.shim(), record.logger())).noneMatch(host.processes()::isAlive));
        assertThat(exec(adopted, "/cglet-test/tool")).isEqualTo("two\n");
    }

    @Test
    void aReadOnlyRootSparesTheVolumesTheLogAndTheTerminationMessage() throws IOException {
        Files.createDirectory(folder.resolve("work"));
        PodContext pod = context(UID, "{name: s, emptyDir: {}}", """
                securityContext: {readOnlyRootFilesystem: true}, terminationMessagePath: '@/message',
                volumeMounts: [{name: s, mountPath: '@/work'}]""");

        Run run = launch(pod, 0, "sh", "-c", "touch $T/no; touch $T/work/yes >/dev/null && printf done >$T/message")
                .join();

        assertThat(run.watch().join().message()).isEqualTo("done");
        assertThat(outputOf(run)).contains("/no", "Read-only file system").hasLineCount(1);
    }

    @Test
    void aVolumeMayHideTheStateFolderAndTheOtherVolumesSources() throws IOException {
        PodContext pod = context(
                UID,
                "{name: s, emptyDir: {}}, {name: c, configMap: {name: settings}}",
                "volumeMounts: [{name: s, mountPath: '@'}, {name: c, mountPath: '@/c'}]");

        assertThat(output(pod, 0, "ls $T; cat $T/c/a")).isEqualTo("c\none");
    }

    @Test
    void aPlaceholderLeavesItsFolderWritableAndGoesWithItsLastUser() throws IOException {
        String mounts = "volumeMounts: [{name: s, mountPath: '@/new/place'}]";
        assertThat(output(context(UID, "{name: s, emptyDir: {}}", mounts), 0, "touch $T/beside $T/new/place/own"))
                .isEmpty();
        assertThat(folder.resolve("beside")).exists();
        assertThat(folder.resolve("new/place")).isEmptyDirectory();
        Run other = launch(context(OTHER_UID, "{name: s, emptyDir: {}}", mounts), 0, "sh", "-c", "echo up; sleep 600")
                .join();
        Await.until(() -> assertThat(log(other, OptionalLong.empty())).isEqualTo("up\n"));

        restart(host.tools());
        remove(UID);
        assertThat(exec(other, "touch $T/new/place/still; ls $T/new/place")).isEqualTo("still\n");
        other.signal(Signal.KILL);
        other.watch().join();
        Await.until(() -> assertThat(cgroups.kill(OTHER_CGROUP)).isTrue());
        remove(OTHER_UID);

        assertThat(folder.resolve("new")).doesNotExist();
    }

    @Test
    void aContainerWaitsRatherThanFollowALinkOutOfAVolume() throws IOException {
        String volumeList = "{name: s, emptyDir: {}}, {name: t, emptyDir: {}}";
        String outer = "volumeMounts: [{name: s, mountPath: /cglet-test}";
        output(context(UID, volumeList, outer + "]"), 0, "ln -s $T /cglet-test/inner");

        PodContext nested = context(UID, volumeList, outer + ", {name: t, mountPath: /cglet-test/inner}]");

        assertThat(NotReady.in(catchThrowable(launch(nested, 1, "true")::join)).orElseThrow())
                .hasMessage("volumeMounts: cannot mount on /cglet-test/inner: a link leads out of /cglet-test");
    }

    @Test
    void aPodThatAnEarlierReleaseAdmittedWaitsIfItsMountCannotBeHonoured() throws IOException {
        PodContext pod = context(UID, "", "volumeMounts: [{name: claimed, mountPath: /cglet-test}]");

        assertThat(NotReady.in(catchThrowable(launch(pod, 0, "true")::join)).orElseThrow())
                .hasMessageContaining("claim template claimed");
    }

    @Test
    void doctorSaysThatHostPodsCanHaveVolumes() {
        assertThat(HostPreflight.findings(host.tools(), host.agent()))
                .anyMatch(finding -> finding.text().startsWith("host pods can have volumes"));
    }

    private void cdiSpec(String file, String text) throws IOException {
        Files.writeString(
                Files.createDirectories(folder.resolve("cdi")).resolve(file), text.replace("@", folder.toString()));
    }

    @Test
    void aContainerGetsItsDevicesMountsAndCdiDevicesAndTheMachineKeepsNone() throws IOException {
        Path library = Files.writeString(folder.resolve("library"), "code\n");
        cdiSpec("broken.json", "{");
        cdiSpec("card.yaml", """
                kind: cglet.test/card
                containerEdits: {env: [COMMON=1, T=overridden], mounts: [{hostPath: @/library, containerPath: /cglet-test/common, options: [ro, bind]}]}
                devices:
                - {name: a, containerEdits: {env: [CARD=a=b], deviceNodes: [{path: /cglet-test/a, hostPath: /dev/null}]}}
                - {name: b, containerEdits: {env: [OLD_WAY=b]}}
                - {name: c, containerEdits: {env: [OTHERS=c]}}""");
        edits = new ContainerEdits(
                Map.of(),
                List.of(new ContainerEdits.Mount(library.toString(), "/cglet-test/lib", true)),
                List.of(new ContainerEdits.Device("/dev/zero", "/cglet-test/zero", "rw")),
                List.of("cglet.test/card=a"),
                Map.of("cdi.k8s.io/plugin", "cglet.test/card=b"));

        assertThat(output(context(UID, "", ""), 0, """
                cd /cglet-test; echo $COMMON $T $CARD $OLD_WAY $OTHERS; stat -c %t:%T a zero; cat lib common
                touch lib common 2>&1 | grep -c Read-only""")).isEqualTo("1 overridden a=b b\n1:3\n1:5\ncode\ncode\n2\n");
        assertThat(Path.of("/cglet-test")).doesNotExist();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {name: other}                                                                          | cglet.test/card=a is in no spec
            {name: a}, {name: a}                                                                   | is in both
            {name: a, containerEdits: {hooks: [{hookName: createContainer, path: /bin/true}]}}     | card.yaml has hooks
            {name: a, containerEdits: {mounts: [{hostPath: t, containerPath: /t, type: tmpfs}]}}   | of the type tmpfs
            {name: a, containerEdits: {deviceNodes: [{path: /dev/cglet-none}]}}                    | the machine has no such file
            {name: a, containerEdits: {deviceNodes: [{path: /dev/null, permissions: r}]}}          | /dev/null is to be read-only
            """)
    void whatAHostPodCannotHaveOfADeviceKeepsItFromStartingAndIsNamed(String devices, String message)
            throws IOException {
        cdiSpec("card.yaml", "{kind: cglet.test/card, devices: [" + devices + "]}");
        edits = new ContainerEdits(Map.of(), List.of(), List.of(), List.of("cglet.test/card=a"), Map.of());

        assertThat(launch(context(UID, "", ""), 0, "true")
                        .handle((run, failure) -> NotReady.in(failure))
                        .join()
                        .orElseThrow())
                .hasMessageContaining(message);
    }
}
