package io.cglet.cli.service;

import static io.cglet.cli.service.InstalledService.attempt;
import static io.cglet.cli.service.InstalledService.awaitPhase;
import static io.cglet.cli.service.InstalledService.awaitSuccessorOf;
import static io.cglet.cli.service.InstalledService.container;
import static io.cglet.cli.service.InstalledService.journal;
import static io.cglet.cli.service.InstalledService.log;
import static io.cglet.cli.service.InstalledService.property;
import static io.cglet.cli.service.InstalledService.sh;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.testing.Await;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** The life of one installation of the .deb, from install to purge, with /tmp mounted noexec throughout. */
@RealKernel
@Tag("service")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ServiceKernelTest {
    private static final Path CGROUPS = Path.of("/sys/fs/cgroup");
    private static final Path WORK = Path.of("/run/cglet-service-test");
    private static final Path CONFIG = Path.of("/etc/cglet/config.yaml");
    private static final Path MANIFEST = Path.of("/etc/cglet/pods/test.yaml");
    private static final Path ARCHIVE = Path.of("/var/cache/cglet/cglet.jsa");
    private static final String PODS = """
            apiVersion: v1
            kind: Pod
            metadata: {name: counter}
            spec:
              runtimeClassName: host
              terminationGracePeriodSeconds: 120
              containers:
              - name: app
                workingDir: %1$s
                resources: {requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 500m, memory: 64Mi}}
                command:
                - sh
                - -c
                - |
                  trap 'echo TERM >>stopped; exit' TERM
                  read -r pid _ </proc/self/stat; echo $pid >pid
                  while :; do n=$((n + 1)); echo $n; echo $n >>counted; sleep 1; done
                lifecycle: {preStop: {exec: {command: [sh, -c, echo preStop >>%1$s/stopped]}}}
            ---
            apiVersion: v1
            kind: Pod
            metadata: {name: quitter, annotations: {cglet/backoff: initial=1s max=1s}}
            spec:
              runtimeClassName: host
              containers:
              - name: app
                command: [sh, -c, 'read -r code <%1$s/quit; echo leaving with $code; exit $code']
            ---
            apiVersion: v1
            kind: Pod
            metadata: {name: once}
            spec:
              runtimeClassName: host
              restartPolicy: Never
              containers:
              - name: app
                command: [sh, -c, echo ran >>%1$s/once]
            """.formatted(WORK);
    private static final String HOG = """
            apiVersion: v1
            kind: Pod
            metadata: {name: hog}
            spec:
              runtimeClassName: host
              restartPolicy: Never
              containers:
              - name: app
                command:
                - python3
                - -c
                - from mmap import *; [mmap(-1, 1 << 26, MAP_PRIVATE | MAP_POPULATE) for _ in range(1000)]
            """;

    private String counterPid = "";
    private int exits;

    @BeforeAll
    void install() throws IOException {
        assumeTrue(Files.exists(CGROUPS.resolve("cgroup.controllers")), "needs cgroup v2");
        Path deb = InstalledService.builtPackage();
        sh("mkdir %1$s; mkfifo %1$s/quit; mount --bind -o noexec /tmp /tmp".formatted(WORK));
        assertThat(attempt("cp /bin/true /tmp/true; trap 'rm /tmp/true' EXIT; /tmp/true")
                        .output())
                .contains("Permission denied");
        sh("dpkg -i " + deb);
        assertThat(property("ActiveState")).as(journal("")).isEqualTo("active");
        Files.writeString(MANIFEST, PODS);
        awaitPhase("once", "Succeeded");
        awaitPhase("quitter", "Running");
        Await.until(() -> assertThat(log("counter")).isNotEmpty());
        counterPid = read(WORK.resolve("pid"));
    }

    @AfterAll
    void cleanUp() throws IOException {
        if (Files.exists(WORK)) {
            sh("systemctl unset-environment CGLET_JAVA_OPTS");
            sh("dpkg -P cglet; rm -rf /etc/cglet %s; umount -l /tmp".formatted(WORK));
        }
    }

    @Test
    @Order(1)
    void isEnabledAndReportsToSystemd() throws IOException {
        assertThat(property("UnitFileState")).isEqualTo("enabled");
        assertThat(sh("systemd-analyze verify --man=no cglet.service")).isEmpty();
        Await.until(() -> assertThat(property("StatusText")).isEqualTo("3 pods: 1 Completed, 2 Running"));
        assertThat(journal("-p info..info").lines()).contains("counter/app Started: Started container app");
        assertThat(property("After")).contains("cglet-pods.scope");
        assertThat(read(Path.of("/proc", property("MainPID"), "maps"))).contains(ARCHIVE.toString());
    }

    @Test
    @Order(2)
    void protectsTheDaemonAndNotItsPods() throws IOException {
        Path daemon = Path.of("/proc", property("MainPID"));
        assertThat(read(daemon.resolve("cgroup"))).isEqualTo("0::/cglet.service");
        assertThat(read(daemon.resolve("oom_score_adj"))).isEqualTo("-999");
        assertThat(read(CGROUPS.resolve("cglet.service/cpu.weight"))).isEqualTo("1000");
        assertThat(Integer.parseInt(read(CGROUPS.resolve("cglet.slice/cpu.weight"))))
                .isLessThan(100);
        assertThat(Long.parseLong(read(CGROUPS.resolve("cglet.service/memory.min"))))
                .isGreaterThan(Long.parseLong(read(CGROUPS.resolve("cglet.service/memory.current"))));

        Path pod = Path.of("/proc", counterPid);
        assertThat(read(pod.resolve("cgroup"))).startsWith("0::/cglet.slice/cglet-pods.scope/pods/burstable/");
        assertThat(Integer.parseInt(read(pod.resolve("oom_score_adj")))).isBetween(900, 999);
        assertThat(read(pod.resolve("environ"))).doesNotContain("NOTIFY_SOCKET", "WATCHDOG", "JOURNAL_STREAM");
        // Its mount namespace is its own, for the termination log, and has the machine's mounts as they are.
        String confinement =
                "cd /proc/%s; readlink ns/* | grep -v ^mnt; grep -E '^(NoNewPrivs|Seccomp|CapBnd):' status;"
                        + " grep -v termination-log mounts | sort";
        assertThat(sh(confinement.formatted(counterPid))).isEqualTo(sh(confinement.formatted(1)));
    }

    @Test
    @Order(3)
    void outlivesAPodThatTakesAllMemory() throws IOException {
        String daemon = property("MainPID");
        Path hog = Files.writeString(MANIFEST.resolveSibling("hog.yaml"), HOG);
        try {
            awaitPhase("hog", "Failed");
            // Whether the daemon's eviction or the kernel comes first depends on the emulator's speed.
            JsonNode status = InstalledService.pod("hog").path("status");
            assertThat(status.findValuesAsText("reason")).containsAnyOf("Evicted", "OOMKilled");
        } finally {
            Files.delete(hog);
        }
        assertThat(read(CGROUPS.resolve("cglet.service/memory.stat")).lines())
                .as("pages reclaimed from the daemon")
                .contains("pgsteal 0");
        assertThat(property("MainPID")).isEqualTo(daemon);
        assertNothingLost();
    }

    @Test
    @Order(4)
    void reloadsAndKeepsTheLastGoodConfiguration() throws IOException {
        String daemon = property("MainPID");
        Files.writeString(CONFIG, "podPidsLimit: 77\n");
        sh("systemctl reload cglet");
        Await.until(() -> assertThat(counterPidsLimit()).isEqualTo("77"));

        Files.writeString(CONFIG, "podPidsLimit: many\n");
        sh("systemctl reload cglet");
        Await.until(() -> assertThat(journal("-p warning")).contains("InvalidConfig", CONFIG + ":1"));
        Await.until(() -> assertThat(property("ActiveState")).isEqualTo("active"));
        assertThat(counterPidsLimit()).isEqualTo("77");
        assertThat(property("MainPID")).isEqualTo(daemon);
        Files.writeString(CONFIG, "podPidsLimit: 77\n");
    }

    @Test
    @Order(5)
    void refusesASecondAgent() throws IOException {
        InstalledService.Result second = attempt("timeout 300 cglet daemon");
        assertThat(second.output()).contains("another agent is already using the state folder /var/lib/cglet");
        assertThat(second.status()).isEqualTo(1);
        assertNothingLost();
    }

    @Test
    @Order(6)
    void refusesAnotherUserEvenIfTheSocketIsLeftOpen() throws IOException {
        assertThat(sh("stat -c %a /var/lib/cglet /var/lib/cglet/control.sock")).isEqualTo("700\n600");
        sh("chmod 755 /var/lib/cglet; chmod 666 /var/lib/cglet/control.sock");
        InstalledService.Result refused = attempt("runuser -u lab -- cglet get pods --state-dir /var/lib/cglet");
        sh("chmod 700 /var/lib/cglet; chmod 600 /var/lib/cglet/control.sock");
        assertThat(refused.output()).contains("only root and the agent's owner may use the control socket");
        assertThat(refused.status()).isEqualTo(1);
    }

    @Test
    @Order(7)
    void losesNothingInTenRestarts() throws IOException {
        // The emulator has to translate whatever the JIT writes, which makes a start take two thirds longer.
        sh("systemctl set-environment CGLET_JAVA_OPTS=-Xint");
        for (int round = 0; round < 10; round++) {
            String daemon = property("MainPID");
            switch (round % 3) {
                case 0 -> sh("kill -9 " + daemon + "; " + quit());
                case 1 -> {
                    sh("systemctl stop cglet");
                    if (round == 1) {
                        reloadSystemdWhileTheDaemonIsAway();
                    }
                    sh(quit() + "; systemctl start cglet");
                }
                default -> sh(quit() + "; systemctl restart cglet");
            }
            awaitSuccessorOf(daemon);
            assertNothingLost();
        }
    }

    /** Stopped, the daemon cannot hide a change by repairing it. */
    private void reloadSystemdWhileTheDaemonIsAway() throws IOException {
        String limits = "cd /sys/fs/cgroup/cglet.slice; grep -r '' --include='*.max' --include=cpu.weight"
                + " --include=memory.min --include=cgroup.subtree_control | sort";
        String before = sh(limits);
        assertThat(before).contains("/app/memory.max:67108864", "/app/cpu.max:50000 100000", "/pids.max:77");
        sh("systemctl daemon-reload");
        assertThat(sh(limits)).isEqualTo(before);
    }

    @Test
    @Order(8)
    void losesNothingInAnUpgrade() throws IOException {
        String daemon = property("MainPID");
        sh("""
                cd %s
                dpkg-deb -R %s next
                sed -i '/^Version:/s/$/.1/' next/DEBIAN/control
                sed -i 's/^WatchdogSec=.*/WatchdogSec=20s/' next/lib/systemd/system/cglet.service
                dpkg-deb -Znone -b next next.deb
                """.formatted(WORK, InstalledService.builtPackage()));
        sh(quit() + "; dpkg -i " + WORK.resolve("next.deb"));

        assertThat(property("MainPID")).isNotIn(daemon, "0");
        assertThat(property("WatchdogUSec")).isEqualTo("20s");
        assertThat(read(Path.of("/proc", property("MainPID"), "maps")))
                .contains(ARCHIVE.getParent() + "/")
                .doesNotContain(".jsa (deleted)");
        assertThat(CONFIG).hasContent("podPidsLimit: 77");
        assertNothingLost();
    }

    /** Under the shorter watchdog that the upgrade brought. Only the loop's thread is held; the others go on. */
    @Test
    @Order(9)
    void replacesADaemonWhoseLoopIsStuck() throws IOException {
        String daemon = property("MainPID");
        String itsJournal = "-b --since @" + sh("date +%s");
        String loop = sh("grep -lx cglet-loop /proc/%s/task/*/comm | cut -d/ -f5".formatted(daemon));
        // It is held at the next file that it opens, as it would be by a disk that hangs.
        Process holder = new ProcessBuilder("strace", "-p", loop, "-e", "inject=openat:delay_enter=600s")
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try {
            sh(quit());
            Await.until(
                    () -> assertThat(read(Path.of("/proc", daemon, "status"))).contains("(zombie)"));
        } finally {
            holder.destroyForcibly();
        }
        awaitSuccessorOf(daemon);
        assertThat(journal(itsJournal)).contains("Watchdog timeout", "\"cglet-loop\"", "EventLoop.run");
        assertNothingLost();
    }

    @Test
    @Order(10)
    void removalStopsThePodsGracefully() throws IOException {
        sh("dpkg -r cglet");
        assertThat(WORK.resolve("stopped")).hasContent("preStop\nTERM");
        assertThat(Path.of("/proc", counterPid)).doesNotExist();
        assertThat(sh("find /sys/fs/cgroup -maxdepth 1 -name 'cglet.*'")).isEmpty();
        assertThat(sh("systemctl list-units --no-legend --state=active,failed 'cglet.*' cglet-pods.scope"))
                .isEmpty();
        assertThat(ARCHIVE.getParent()).doesNotExist();
        assertThat(Path.of("/usr/lib/cglet")).doesNotExist();
        assertThat(CONFIG).exists();
        assertThat(Path.of("/var/lib/cglet")).exists();
    }

    @Test
    @Order(11)
    void aReinstallRerunsNoPodThatHadFinished() throws IOException {
        sh("dpkg -i " + InstalledService.builtPackage());

        awaitPhase("counter", "Running");
        awaitPhase("once", "Succeeded");
        assertThat(WORK.resolve("once")).hasContent("ran");
    }

    @Test
    @Order(12)
    void purgeLeavesOnlyTheManifestsAndDeletesThroughNoMount() throws IOException {
        Path usersData = Files.writeString(
                Files.createDirectories(Path.of("/srv/cglet-test")).resolve("data"), "mine");
        // As an agent that died in the middle of a start leaves a subPath, on the state folder's own file system.
        sh(
                "dpkg -r cglet; at='/var/lib/cglet/sandboxes/x/subpaths/my app/0'; mkdir -p \"$at\"; mount --bind /srv/cglet-test \"$at\"");

        sh("dpkg -P cglet");

        assertThat(usersData).hasContent("mine");
        assertThat(Path.of("/run/cglet")).doesNotExist();
        assertThat(sh("find /etc/cglet ! -type d")).isEqualTo(MANIFEST.toString());
        assertThat(sh("find /etc/systemd /var/lib/systemd -name 'cglet*'")).isEmpty();
        assertThat(Path.of("/var/lib/cglet")).doesNotExist();
    }

    /** A command that makes the quitter exit, with a code that it has not used before. */
    private String quit() {
        exits++;
        return "timeout 60 sh -c 'echo %d >%s/quit'".formatted(lastCode(), WORK);
    }

    private int lastCode() {
        return 10 + exits;
    }

    private void assertNothingLost() throws IOException {
        Await.until(() -> {
            JsonNode quitter = container("quitter");
            assertThat(quitter.path("restartCount").asInt()).isEqualTo(exits);
            assertThat(quitter.path("state").has("running")).isTrue();
        });
        if (exits > 0) {
            assertThat(container("quitter").at("/lastState/terminated/exitCode").asInt())
                    .isEqualTo(lastCode());
            assertThat(log("quitter", "--previous")).containsExactly("leaving with " + lastCode());
        }

        assertThat(read(WORK.resolve("pid"))).isEqualTo(counterPid);
        assertThat(container("counter").path("restartCount").asInt(-1)).isZero();
        int counted = Files.readAllLines(WORK.resolve("counted")).size();
        Await.until(() -> assertThat(log("counter")).hasSizeGreaterThan(counted));
        List<String> lines = log("counter");
        assertThat(lines)
                .isEqualTo(IntStream.rangeClosed(1, lines.size())
                        .mapToObj(Integer::toString)
                        .toList());

        awaitPhase("once", "Succeeded");
        assertThat(WORK.resolve("once")).hasContent("ran");
    }

    private String counterPidsLimit() throws IOException {
        String container = read(Path.of("/proc", counterPid, "cgroup")).substring("0::/".length());
        return read(CGROUPS.resolve(container).resolveSibling("pids.max"));
    }

    private static String read(Path file) throws IOException {
        return Files.readString(file).strip();
    }
}
