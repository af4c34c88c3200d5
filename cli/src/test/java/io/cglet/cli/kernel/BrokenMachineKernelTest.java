package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A state disk that turns read-only, and a controller that cannot be had. For cgroup v2. */
@RealKernel
@Tag("load")
class BrokenMachineKernelTest {
    @AutoClose
    private TestAgent agent;

    @BeforeEach
    void makeFolders() throws Exception {
        agent = new TestAgent("");
    }

    private static TestPod web(String memory) {
        return TestPod.onHost("web")
                .running("while :; do echo tick; sleep 1; done")
                .limit("memory", memory);
    }

    @Test
    void aStateDiskThatTurnsReadOnlyStopsNoPodAndNoEnforcement() throws Exception {
        Guest.sh("mkfs.ext4 -qF /dev/vdb 64M; mount -o errors=remount-ro /dev/vdb \"$1\"", agent.stateDir());
        agent.launch(List.of(), "daemon", agent.pods().toString());
        agent.awaitOutput("cglet: ");
        Cgroup web = agent.run(web("32Mi"));
        long pid = agent.pid("web", "app");

        Guest.sh("echo test >/sys/fs/ext4/vdb/trigger_fs_error; ! touch \"$1/file\"", agent.stateDir());
        agent.write(web("48Mi"));
        Await.value("the resize", () -> web.read("memory.max"), Long.toString(48 << 20)::equals);
        web.write("pids.max", "77");
        Await.value("the repair", () -> web.read("pids.max"), "max"::equals);
        agent.write(TestPod.onHost("hog")
                .running("exec " + TestPod.FILL)
                .limit("memory", "16Mi")
                .neverRestarted());
        assertThat(agent.awaitEnd("hog")).isEqualTo("OOMKilled 137");
        agent.awaitOutput("StateNotSaved.*Read-only file system");

        agent.signal("TERM");
        agent.awaitExit();
        assertThat(agent.output()).doesNotContain("Exception", "internal error");
        agent.launch(List.of(), "daemon", agent.pods().toString());
        assertThat(agent.awaitExit()).isOne();
        assertThat(agent.output())
                .contains(agent.stateDir().toString(), "Read-only file system")
                .doesNotContain("Exception");
        assertThat(Cgroup.of(pid)).isEqualTo(web);

        // The disk has to be unmounted for its repair, and the pod's shim keeps it in use until it has ended.
        Guest.sh("""
                kill -KILL "$2"
                timeout 60 sh -c 'until umount "$0"; do sleep 1; done' "$1"
                timeout 60 sh -c 'until e2fsck -fy /dev/vdb || [ $? = 1 ]; do sleep 1; done'
                mount /dev/vdb "$1"
                """, agent.stateDir(), pid);
        agent.launch(List.of(), "daemon", "--stop-pods");
        assertThat(agent.awaitExit()).as(agent.output()).isZero();
        TestAgent.assertNothingLeft();
    }

    @Test
    void withoutAControllerOnlyThePodThatNeedsItIsRefused() throws Exception {
        Guest.sh("systemctl start user@1000; chown -R lab \"$1\"", agent.folder());
        try {
            // systemd gives a user's manager no io controller.
            agent.start("setpriv", "--reuid=lab", "--regid=lab", "--init-groups", "--reset-env");
            agent.write(TestPod.onHost("writer").running("echo ran").annotation("cglet/io", "/dev/vdb wbps=1Mi"));
            assertThat(agent.run(web("32Mi")).read("memory.max")).isEqualTo(Long.toString(32 << 20));
            assertThat(agent.awaitEvents("writer", "CannotEnforce"))
                    .anyMatch(it -> it.contains("cglet/io") && it.contains("io controller"));
            assertThat(agent.events("writer", "Started")).isEmpty();
            agent.stop();
        } finally {
            Guest.sh("systemctl stop user@1000");
        }
    }
}
