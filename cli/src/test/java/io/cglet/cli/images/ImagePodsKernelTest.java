package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.SharedImageAgentTest;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only a pod from an image has, with the real containerd, runc, crun and CNI plugins. */
@Tag("images")
class ImagePodsKernelTest extends SharedImageAgentTest {
    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent(
                        "cgroupfs", "containerLogMaxSize: 16Ki\nclusterDNS: [10.96.0.10]\nclusterDomain: cluster.local")
                .start();
    }

    private String awaitWaiting(String name, String reason) throws Exception {
        return TestAgent.status(agent.awaitPod(
                        name,
                        it -> TestAgent.status(it)
                                .at("/state/waiting/reason")
                                .asText()
                                .equals(reason)))
                .at("/state/waiting/message")
                .asText();
    }

    @Test
    void aPrivateImageIsOnlyForPodsWithThePassword() throws Exception {
        Registry.start(agent.folder());
        try {
            Function<String, TestPod> ofPrivate = name -> TestPod.ofImage(name, Registry.IMAGE)
                    .spec("hostNetwork: true")
                    .running("echo $SECRET_SAUCE")
                    .neverRestarted();
            agent.write("right", Registry.secret("right", "sesame"));
            agent.write("wrong", Registry.secret("wrong", "guess"));
            agent.write(ofPrivate.apply("owner").spec("imagePullSecrets: [{name: wrong}, {name: right}]"));
            assertThat(agent.awaitEnd("owner")).isEqualTo("Completed 0");
            assertThat(agent.logs("owner")).isEqualTo("yes");
            assertThat(TestAgent.status(agent.pod("owner")).path("imageID").asText())
                    .startsWith("127.0.0.1:5000/team/private@sha256:");

            agent.write(ofPrivate.apply("stranger"));
            agent.write(ofPrivate.apply("sly").container("imagePullPolicy: Never"));
            assertThat(awaitWaiting("stranger", "ImagePullBackOff"))
                    .containsAnyOf("401 Unauthorized", "authorization failed")
                    .contains("imagePullSecrets");
            assertThat(awaitWaiting("sly", "ErrImageNeverPull")).contains("credentials that this pod lacks");
            assertThat(agent.output()).doesNotContain("sesame");
        } finally {
            Registry.stop();
        }
    }

    @Test
    void volumesShowTheirSourcesAndFollowThem() throws Exception {
        String objects = """
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {greeting: %s}},
                 {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: /wD+}}]}""";
        agent.write("objects", objects.formatted("hello"));
        Cgroup cgroup = agent.run(
                pod("mounts", TestPod.IDLE).limit("memory", "64Mi").spec("""
                securityContext: {runAsUser: 1000, fsGroup: 2000}
                volumes:
                - {name: disk, emptyDir: {}}
                - {name: ram, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
                - {name: c, configMap: {name: c}}
                - {name: all, projected: {defaultMode: 256, sources: [{secret: {name: s}},
                    {downwardAPI: {items: [{path: of/name, fieldRef: {fieldPath: metadata.name}}]}}]}}
                """).container("""
                volumeMounts:
                - {name: disk, mountPath: /disk}
                - {name: disk, mountPath: /part, subPath: a/b}
                - {name: disk, mountPath: /ro, readOnly: true}
                - {name: ram, mountPath: /ram}
                - {name: c, mountPath: /c}
                - {name: c, mountPath: /etc/greeting, subPath: greeting}
                - {name: all, mountPath: /all}
                - {name: all, mountPath: /c/inner/all}
                """));
        assertThat(agent.exec("mounts", """
                echo x >/part/f; stat -c '%u:%g' /disk/a/b/f
                cat /c/greeting /etc/greeting /all/of/name; od -An -tx1 /all/key; stat -Lc '%a %g' /all/key
                touch /ro/f 2>/dev/null || touch /c/f 2>/dev/null || echo read-only
                dd if=/dev/zero of=/ram/f bs=1M count=9 2>/dev/null || stat -c %s /ram/f
                """).lines())
                .containsExactly("1000:2000", "hellohellomounts ff 00 fe", "440 2000", "read-only", "8388608");
        assertThat(cgroup.parent().counter("memory.stat", Guest.isV2() ? "shmem" : "total_shmem"))
                .isGreaterThanOrEqualTo(8 << 20);
        assertThat(Guest.sh("grep -c subpaths /proc/mounts || true")).isEqualTo("0");

        agent.write("objects", objects.formatted("goodbye"));
        Await.value("the new text", () -> agent.exec("mounts", "cat /c/greeting"), "goodbye"::equals);
        assertThat(agent.exec("mounts", "cat /c/inner/all/of/name")).isEqualTo("mounts");
    }

    @Test
    void aSubPathCannotLeaveItsVolumeNorAnEmptyDirPassItsLimit() throws Exception {
        agent.write(pod("escaper", "cat /part/hostname")
                .spec("""
                volumes: [{name: v, emptyDir: {}}]
                initContainers: [{name: plant, image: "%s", command: [ln, -s, /etc, /v/out], volumeMounts: [{name: v, mountPath: /v}]}]
                """.formatted(Containerd.IMAGE))
                .container("volumeMounts: [{name: v, mountPath: /part, subPath: out}]"));
        agent.write(pod("filler", "dd if=/dev/zero of=/v/f bs=1M count=3; " + TestPod.IDLE)
                .spec("volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}]")
                .container("volumeMounts: [{name: v, mountPath: /v}]"));

        assertThat(agent.awaitEvents("filler", "Evicted").get(0))
                .contains("EmptyDir volume \"v\" exceeds the limit \"1Mi\"");
        agent.remove("filler");
        assertThat(awaitWaiting("escaper", "CreateContainerConfigError")).contains("leads out of its volume");
    }

    @Test
    void aPodHasANetworkOfItsOwn() throws Exception {
        agent.write(TestPod.ofImage("web", Containerd.IMAGE)
                .annotation("kubernetes.io/ingress-bandwidth", "8M")
                .annotation("kubernetes.io/egress-bandwidth", "16M")
                .spec(
                        "{hostAliases: [{ip: 10.1.2.3, hostnames: [db]}], dnsConfig: {options: [{name: ndots, value: '2'}]}}")
                .running("echo $IP >/tmp/index.html; exec httpd -f -p 80 -h /tmp")
                .container("""
                        ports: [{containerPort: 80, hostPort: 8080}]
                        env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
                        readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 20}
                        """));
        String address = agent.awaitPod(
                        "web", it -> TestAgent.status(it).path("ready").asBoolean())
                .at("/status/podIP")
                .asText();

        assertThat(address).startsWith("10.87.");
        assertThat(Guest.get(8080, "/")).isEqualTo(address);
        assertThat(agent.exec("web", "hostname; cat /etc/hosts /etc/resolv.conf"))
                .startsWith("web\n")
                .contains(
                        address + "\tweb",
                        "10.1.2.3\tdb",
                        "nameserver 10.96.0.10",
                        "search default.svc.cluster.local",
                        "options ndots:2");
        assertThat(Guest.sh("tc qdisc show")).contains("rate 8Mbit", "rate 16Mbit");
        agent.remove("web");
        assertThat(Guest.sh("iptables -t nat -S; ls /var/lib/cni/networks/cglet"))
                .doesNotContain(address);
    }

    @Test
    void aSecurityContextConfines() throws Exception {
        agent.write(
                "class",
                "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: lean}, handler: crun, overhead: {podFixed: {memory: 8Mi}}}");
        agent.write(pod("rooted", "true").container("securityContext: {runAsNonRoot: true}"));
        Cgroup cgroup = agent.run(
                pod("tight", TestPod.IDLE).limit("memory", "32Mi").spec("""
                runtimeClassName: lean
                shareProcessNamespace: true
                securityContext:
                  {runAsUser: 7, runAsGroup: 8, supplementalGroups: [9], seccompProfile: {type: RuntimeDefault},
                   sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}
                """).container("""
                securityContext:
                  {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}
                """));

        assertThat(cgroup.parent().read(Cgroup.memoryLimitFile())).isEqualTo(Integer.toString(40 << 20));
        assertThat(agent.exec("tight", """
                id -u; id -G; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status
                cat /proc/sys/kernel/shm_rmid_forced /proc/1/comm; stat -c %F /proc/keys; awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts
                """).lines())
                .containsExactly(
                        "7",
                        "8 9",
                        "CapBnd:\t0000000000000400",
                        "NoNewPrivs:\t1",
                        "Seccomp:\t2",
                        "1",
                        "sleep",
                        "character special file",
                        "ro");
        assertThat(awaitWaiting("rooted", "CreateContainerConfigError")).contains("runAsNonRoot");
    }

    @Test
    void logsSpanRotationsAndExecHasInputAndATerminal() throws Exception {
        agent.run(pod("talker", "seq 1 1500; sleep 4; seq 1501 3000; sleep 4; echo end; " + TestPod.IDLE));
        String log = Await.value("the end", () -> agent.logs("talker"), it -> it.endsWith("end"));

        assertThat(log.lines().limit(3000).map(Integer::valueOf))
                .isEqualTo(IntStream.rangeClosed(1, 3000).boxed().toList());
        assertThat(Guest.sh("ls /var/log/pods/default_talker_*/app")).contains("0.log.1");
        assertThat(Guest.sh("readlink /var/log/containers/talker_default_app-*.log"))
                .matches("/var/log/pods/default_talker_[-0-9a-f]+/app/0.log");
        assertThat(Guest.sh(
                        "echo typed | \"$1\" exec --state-dir \"$2\" -i talker -- sh -c 'cat; exit 3' || echo $?",
                        Guest.cglet(),
                        agent.stateDir()))
                .isEqualTo("typed\n3");
        String onTerminal =
                "import pty, sys; pty.spawn(['sh', '-c', 'stty rows 31 cols 97; exec \"$@\"', 'sh'] + sys.argv[1:])";
        assertThat(Guest.sh(
                        "TERM=xterm python3 -c \"$3\" \"$1\" exec --state-dir \"$2\" -it talker -- sh -c 'tty; for i in $(seq 20); do stty size | grep . && break; sleep 1; done'",
                        Guest.cglet(),
                        agent.stateDir(),
                        onTerminal))
                .contains("/dev/pts/0", "31 97");
    }

    @Test
    void podsAreLeftAloneWhileContainerdIsDownAndAllResumes() throws Exception {
        agent.write(pod("ender", TestPod.IDLE).neverRestarted());
        agent.run(
                pod("stays", "while :; do echo $((n += 1)); sleep 1; done")
                        .container(
                                "livenessProbe: {exec: {command: ['true']}, periodSeconds: 2, timeoutSeconds: 10, failureThreshold: 1}"));
        agent.run(pod("edited", TestPod.IDLE));
        long edited = agent.pid("edited", "app");
        long pid = agent.pid("stays", "app");
        long ender = agent.pid("ender", "app");

        Guest.sh("systemctl stop containerd");
        try {
            Await.value(
                    "NotReady",
                    () -> agent.node().at("/status/conditions/0/reason").asText(),
                    "KubeletNotReady"::equals);
            Guest.sh("kill -9 $1", ender);
            agent.write(pod("late", "true").neverRestarted());
            agent.signal("KILL");
            agent.awaitExit();
            agent.start();
            assertThat(agent.awaitEvents("late", "RuntimeNotReady").get(0)).contains("/run/containerd/containerd.sock");
            agent.write(pod("edited", "echo second; " + TestPod.IDLE));
            Thread.sleep(13_000); // longer than a probe's period and timeout
            assertThat(ProcessHandle.of(edited)).isPresent();
        } finally {
            Guest.sh("systemctl start containerd");
        }

        assertThat(agent.awaitEnd("late")).isEqualTo("Completed 0");
        agent.awaitPod("edited", it -> TestAgent.status(it).path("restartCount").asInt() == 1);
        // containerd 2.1 drops the exit code of a container that ended while it was down.
        assertThat(agent.awaitEnd("ender")).isIn("Error 137", "ContainerStatusUnknown 137");
        assertThat(agent.node().at("/status/conditions/0/status").asText()).isEqualTo("True");
        assertThat(agent.pid("stays", "app")).isEqualTo(pid);
        assertThat(agent.events("stays", "Unhealthy"))
                .as("probes that were counted")
                .noneMatch(it -> it.contains("probe failed"));
        List<Integer> lines = agent.logs("stays").lines().map(Integer::valueOf).toList();
        assertThat(lines)
                .isEqualTo(IntStream.rangeClosed(1, lines.size()).boxed().toList());
    }
}
