package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code cglet run} from its start to its end, in each kind of place where people start it. */
@RealKernel
class RunKernelTest {
    private static final String EXAMPLES = Guest.checkout().resolve("examples").toString();
    private static final String HIDE_SYSTEMD = "mount -t tmpfs none /run/systemd; ";

    @AutoClose
    private TestAgent agent;

    @BeforeEach
    void makeFolders() throws Exception {
        agent = new TestAgent("");
    }

    @Test
    @Tag("smoke")
    void theExamplesShowEachLimitStrikeAndCtrlCLeavesNothing() throws Exception {
        agent.launch(List.of(), "run", EXAMPLES);
        agent.awaitOutput("cpu-hog +Throttled");
        agent.awaitOutput("memory-hog/fill +Exited .* 137 \\(OOMKilled\\)");
        agent.awaitOutput("steady/app +Started");
        agent.awaitOutput("crasher/app +BackOff +CrashLoopBackOff: .* in 10s");
        Await.condition(
                "a back-off that outlasts the signal",
                () -> agent.summary("crasher").path("restartInMillis").asLong() > 5000);
        agent.signal("INT");

        assertThat(agent.awaitExit()).as(agent.output()).isZero();
        System.out.println(agent.output());
        assertThat(agent.output())
                .containsPattern("(?m)^cpu-hog +Burstable +100m/200m +\\d+m +\\d\\d+% .* Running$")
                .containsPattern("(?m)^crasher +BestEffort .* CrashLoopBackOff after Error \\(1\\)$")
                .containsPattern("(?m)^memory-hog +Burstable .* 16Mi/32Mi +32\\S*Mi +1 +0 +OOMKilled$")
                .containsPattern("(?m)^steady +Guaranteed .* Running$")
                .doesNotContain("FailedSync", "CannotEnforce", "DriftRepaired", "WARNING", "warning]");
        TestAgent.assertNothingLeft();
    }

    /** A slow guest may not get far in that time, and the end has to be clean wherever the pods are. */
    @Test
    void aTimedRunEndsByItselfAndLeavesNothing() throws Exception {
        agent.launch(List.of(), "run", EXAMPLES, "--for", "10s");

        assertThat(agent.awaitExit()).as(agent.output()).isZero();
        assertThat(agent.output()).containsPattern("(?s)\nPOD +QOS.*\ncpu-hog .*\ncrasher .*\nmemory-hog .*\nsteady ");
        TestAgent.assertNothingLeft();
    }

    @Test
    void anOrdinaryUserGetsLimitsOnV2AndIsToldWhyNotOnV1() throws Exception {
        Guest.sh("systemctl start user@1000; chown -R lab \"$1\"", agent.folder());
        try {
            // Unlike runuser it does not stay as a parent, so signals reach the agent.
            String[] asUser = {"setpriv", "--reuid=lab", "--regid=lab", "--init-groups", "--reset-env"};
            if (!Guest.isV2()) {
                assertRefused(List.of(asUser), "sudo");
                return;
            }
            agent.write(hog());
            agent.start(asUser);
            assertThat(awaitHogKilled()).contains("/user@1000.service/cglet_");
            agent.stop();
            assertThat(Guest.sh("runuser -u lab -- env XDG_RUNTIME_DIR=/run/user/1000"
                            + " systemctl --user list-units --all --no-legend 'cglet_*'"))
                    .isEmpty();
        } finally {
            agent.close();
            Guest.sh("systemctl stop user@1000");
        }
    }

    @Test
    void inAContainerItNestsAndTakesTheContainersLimitAsItsCapacity() throws Exception {
        String remount = Guest.isV2() ? "umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; " : """
                umount -R /sys/fs/cgroup; mount -t tmpfs none /sys/fs/cgroup
                for it in memory cpu,cpuacct pids blkio; do
                  mkdir /sys/fs/cgroup/$it; mount -t cgroup -o $it none /sys/fs/cgroup/$it
                done
                """;
        agent.write(hog());
        agent.start(
                "systemd-run",
                "-q",
                "--scope",
                "-pDelegate=yes",
                "-pMemoryMax=500M",
                "unshare",
                "-mC",
                "sh",
                "-ec",
                HIDE_SYSTEMD + remount + "exec \"$@\"",
                "sh");

        assertThat(awaitHogKilled()).contains(":/cglet_");
        assertThat(agent.node().at("/status/capacity/memory").asText()).isIn("500Mi", "512000Ki");
        agent.stop();
    }

    @Test
    void whereCgroupsAreReadOnlyItSaysWhatToDo() throws Exception {
        assumeTrue(Guest.isV2(), "on v1 an ordinary user shows the refusal");
        String readOnly = HIDE_SYSTEMD + "mount -o remount,bind,ro /sys/fs/cgroup; exec \"$@\"";
        assertRefused(List.of("unshare", "-m", "sh", "-ec", readOnly, "sh"), "read-only");
    }

    private void assertRefused(List<String> wrapper, String explanation) throws Exception {
        agent.launch(wrapper, "run", EXAMPLES);
        assertThat(agent.awaitExit()).as(agent.output()).isEqualTo(1);
        System.out.println(agent.output());
        assertThat(agent.output())
                .contains("cannot enforce limits here", explanation, "fix: ", "--simulate")
                .doesNotContain("Started", "Exception");
        TestAgent.assertNothingLeft();
    }

    private static TestPod hog() {
        return TestPod.onHost("hog")
                .running("cat /proc/self/cgroup; exec " + TestPod.FILL)
                .limit("memory", "16Mi")
                .limit("cpu", "500m")
                .annotation("cglet/pids", "8")
                .neverRestarted();
    }

    /** The cgroups that it was in. */
    private String awaitHogKilled() throws Exception {
        assertThat(agent.awaitEnd("hog")).isEqualTo("OOMKilled 137");
        return agent.logs("hog");
    }
}
