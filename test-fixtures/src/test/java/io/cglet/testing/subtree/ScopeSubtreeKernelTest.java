package io.cglet.testing.subtree;

import static io.cglet.testing.Guest.isV2;
import static io.cglet.testing.Guest.sh;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.subtree.AncestorLimits;
import io.cglet.cgroupfs.subtree.Finding;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.subtree.Subtrees;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Root under systemd. */
@RealKernel
class ScopeSubtreeKernelTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @TempDir
    Path stateDir;

    private Watcher watcher;
    private Subtree subtree;
    private String slice;
    private String scope;

    @BeforeEach
    void claim() throws IOException {
        watcher = new Watcher();
        subtree = Subtrees.claim(stateDir, watcher);
        slice = subtree.root().names().get(0);
        scope = subtree.root().parent().name();
    }

    @AfterEach
    void releaseLeavesNothing() throws Exception {
        subtree.release();
        watcher.close();
        String stem = slice.replace(".slice", "");
        assertThat(sh("find /sys/fs/cgroup -maxdepth 2 -name '" + stem + "*'; find /run/systemd -name '*" + stem
                        + "*'"))
                .isEmpty();
        assertThat(sh("systemctl list-units --all --no-legend '" + stem + "*'")).isEmpty();
    }

    @Test
    void podsAndTheirLimitsOutlastTheAgentAndAReload() throws Exception {
        CgroupPath pod = subtree.root().child("pod");
        ProcessId process = Claimer.start(subtree, pod, new Processes(watcher));
        subtree.protect(new CpuShares(2048), WeightCurve.LINEAR, new Bytes(64 << 20), Bytes.ZERO);
        List<Integer> keepers = keepers();
        watcher.close();
        sh("systemctl daemon-reload");

        watcher = new Watcher();
        subtree = Subtrees.claim(stateDir.resolve("."), watcher);

        assertThat(subtree.cgroups().processes(pod)).containsExactly(process.pid());
        assertThat(keepers()).isEqualTo(keepers);
        assertThat(sh("ps -o unit:80= -p " + process.pid())).isEqualTo(scope);
        assertThat(sh("systemctl show -p Before -p TasksMax " + scope)).contains("cglet.service", "TasksMax=infinity");
        assertThat(sh(
                        isV2()
                                ? "cd /sys/fs/cgroup; cat " + slice + "/cpu.weight ." + pod + "/memory.max"
                                : "cd /sys/fs/cgroup; cat cpu/" + slice + "/cpu.shares memory" + pod
                                        + "/memory.limit_in_bytes"))
                .isEqualTo((isV2() ? "79" : "2048") + "\n33554432");
        if (isV2()) {
            assertThat(sh("cd /sys/fs/cgroup/" + slice + "; cat memory.min " + scope + "/memory.min"))
                    .isEqualTo("67108864\n67108864");
        }
    }

    @Test
    void aLostKeeperIsReplacedAndAStoppedScopeIsMadeAgain() throws Exception {
        String invocation = sh("systemctl show -p InvocationID " + scope);
        int lost = keepers().get(0);
        sh("kill -9 " + lost);
        Await.condition(
                "a new keeper",
                TIMEOUT,
                () -> keepers().size() == 2 && !keepers().contains(lost));
        assertThat(sh("systemctl show -p InvocationID " + scope)).isEqualTo(invocation);

        sh("systemctl stop " + scope);
        Await.condition("a new scope", TIMEOUT, () -> keepers().size() == 2);
        assertThat(sh("systemctl is-active " + scope)).isEqualTo("active");
        assertThat(subtree.cgroups().exists(subtree.shims())).isTrue();
    }

    @Test
    void limitsOnTheSliceAreTheCeiling() throws Exception {
        assertThat(subtree.ancestorLimits()).isEqualTo(AncestorLimits.NONE);
        sh("systemctl set-property --runtime " + slice + " CPUQuota=150% MemoryMax=512M TasksMax=300");
        AncestorLimits expected = new AncestorLimits(Limit.of(1500), Limit.of(512 << 20), Limit.of(300));
        Await.condition(
                expected.toString(), TIMEOUT, () -> subtree.ancestorLimits().equals(expected));
        assertThatThrownBy(() -> subtree.cgroups().create(CgroupPath.of("/" + slice + "/other")))
                .hasMessageContaining("EPERM");
        assertThat(Subtrees.diagnose()).isNotEmpty().noneMatch(finding -> finding.level() == Finding.Level.FAILURE);
        assertThat(Systemd.isShuttingDown()).isFalse();
    }

    private List<Integer> keepers() throws IOException {
        return subtree.cgroups().processes(subtree.root().parent().child("keepers"));
    }
}
