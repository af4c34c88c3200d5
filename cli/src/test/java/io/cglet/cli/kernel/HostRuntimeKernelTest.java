package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Host pods on a machine that is out of pids or disk, and what they can learn of each other. */
@Tag("smoke")
class HostRuntimeKernelTest extends SharedAgentTest {
    /** A cgroup for the agent alone, so that it can be denied pids while the test has them. */
    private static final String[] IN_SCOPE = {"systemd-run", "--scope", "--quiet", "--collect"};

    @BeforeAll
    void start() throws Exception {
        agent = new TestAgent("containerLogMaxSize: 32Ki\ncontainerLogMaxFiles: 10");
        Guest.sh("mount -t tmpfs -o size=4M,nr_inodes=500 state \"$1\"", agent.stateDir());
        agent.start(IN_SCOPE);
    }

    /** A pod can wait on it with no process but its shell. */
    private Path fifo(String name) throws Exception {
        Guest.sh("mkfifo -m 666 \"$1\"", agent.folder().resolve(name));
        return agent.folder().resolve(name);
    }

    private static void release(Path fifo) throws Exception {
        Guest.sh("echo >\"$1\"", fifo);
    }

    private String message(String pod) throws Exception {
        agent.awaitEnd(pod);
        return TestAgent.status(agent.pod(pod)).at("/state/terminated/message").asText();
    }

    @Test
    void withoutPidsNoLineAndNoExitCodeIsLostAndAStartWaits() throws Exception {
        Path go = fifo("talk");
        Cgroup container = agent.run(TestPod.onHost("talker")
                .running("read _ <" + go + "; i=0; while [ $i -lt 20000 ]; do echo $((i += 1)); done; exit 42")
                .neverRestarted());
        // Container, pod, tier, pods, scope: the slice above those holds the shims too.
        Cgroup slice = container.parent().parent().parent().parent().parent();
        Cgroup own = Cgroup.of(Long.parseLong(Guest.sh("pgrep -f \"^[^ ]*java .*$1\"", agent.stateDir())));
        String ownLimit = own.read("pids.max");
        try {
            slice.write("pids.max", "1");
            agent.write(TestPod.onHost("late").running("echo ran").neverRestarted());
            agent.awaitOutput("late/app.*free pid");
            own.write("pids.max", "1");
            release(go);
            agent.awaitOutput("talker/app.*exited with code");
        } finally {
            own.write("pids.max", ownLimit);
            slice.write("pids.max", "max");
        }

        assertThat(agent.awaitEnd("talker")).isEqualTo("Error 42");
        // The exit is reported without waiting for a logger that is far behind.
        assertThat(Await.value("the last line", () -> agent.logs("talker"), log -> log.endsWith("20000")))
                .isEqualTo(IntStream.rangeClosed(1, 20_000)
                        .mapToObj(Integer::toString)
                        .collect(Collectors.joining("\n")));
        assertThat(agent.awaitEnd("late")).isEqualTo("Completed 0");
        assertThat(TestAgent.status(agent.pod("late")).path("restartCount").asInt())
                .isZero();
    }

    @Test
    void eachPodHasItsOwnTerminationLogAndStillTheMachinesMounts() throws Exception {
        Path go = fifo("end");
        Path later = Files.createDirectory(agent.folder().resolve("later"));
        agent.run(TestPod.onHost("writer")
                .running("printf first >/dev/termination-log; read _ <" + go)
                .spec("securityContext: {runAsUser: 1000}")
                .neverRestarted());
        agent.write(TestPod.onHost("other")
                .running("printf second >/dev/termination-log")
                .neverRestarted());
        assertThat(message("other")).isEqualTo("second");
        agent.write(TestPod.onHost("silent").running("true").neverRestarted());
        assertThat(message("silent")).isEmpty();

        Guest.sh("mount -t tmpfs later \"$1\"; echo seen >\"$1/file\"", later);
        assertThat(agent.exec("writer", "printf +exec >>/dev/termination-log; cat " + later + "/file"))
                .isEqualTo("seen");
        Guest.sh("umount \"$1\"", later);
        assertThat(agent.exec("writer", "ls " + later)).isEmpty();
        release(go);

        assertThat(message("writer")).isEqualTo("first+exec");
        assertThat(Files.readString(Path.of("/proc/self/mountinfo"))).doesNotContain("termination-log");
    }

    @Test
    void aPodStartedOnAFullDiskIsAdoptedWithVariablesThatNoOtherUserSees() throws Exception {
        Path go = fifo("finish");
        Guest.sh(
                "cd \"$1\"; mkdir filler; cat /dev/zero >filler/0 || i=0; while true >filler/f$((i += 1)); do :; done",
                agent.stateDir());
        try {
            agent.run(TestPod.onHost("job")
                    .running("read _ <" + go + "; exit 42")
                    .container("env: [{name: TOKEN, value: hunter2}]")
                    .neverRestarted());
            long pid = agent.pid("job", "app");

            agent.signal("KILL");
            agent.awaitExit();
            Guest.sh("rm -r \"$1/filler\"", agent.stateDir());
            agent.start(IN_SCOPE);

            assertThat(agent.pid("job", "app")).isEqualTo(pid);
            assertThat(agent.exec("job", "echo $TOKEN")).isEqualTo("hunter2");
            assertThat(Guest.sh("""
                            grep -rl 'hunte[r]2' "$1/containers" /run/cglet_* || true
                            setpriv --reuid=lab sh -c "grep -ls 'hunte[r]2' /proc/*/cmdline /proc/*/environ" || true
                            """, agent.stateDir())).isEmpty();
            release(go);
            assertThat(agent.awaitEnd("job")).isEqualTo("Error 42");
        } finally {
            Guest.sh("rm -rf \"$1/filler\"", agent.stateDir());
        }
    }
}
