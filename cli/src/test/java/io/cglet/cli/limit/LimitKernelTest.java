package io.cglet.cli.limit;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code cglet limit} against a real kernel and a real systemd. */
@RealKernel
@Tag("inspect")
class LimitKernelTest {
    private static final Map<String, String> VARIABLES =
            Map.of("PATH", Guest.checkout().resolve("cli/target/cglet/bin") + ":/usr/sbin:/usr/bin");
    private static final String AS_LAB = "setpriv --reuid=lab --regid=lab --init-groups ";
    private static final String FILL = "dd if=/dev/zero of=/dev/null bs=200M count=1";
    private static final String SHOW = "cat /proc/self/cgroup";

    @TempDir
    private Path folder;

    private static String leftovers() throws Exception {
        return Guest.findCgroups("\\( -name 'cglet?limit*' -o -name cglet-others \\) -prune")
                + Guest.sh(
                        "systemctl list-units --all --no-legend 'cglet-limit*'; pgrep -af 'cglet-[k]eeper|Command[R]eaper' || true");
    }

    /** Nothing may be left at the moment when it returns. */
    private String run(int status, String script) throws Exception {
        try (Job job = new Job(folder, VARIABLES, script)) {
            assertThat(job.awaitExit()).as(job.output()).isEqualTo(status);
            System.out.println(job.output());
            assertThat(leftovers()).isEmpty();
            return job.output();
        }
    }

    @Test
    void theValuesAreTheKubeletsAndCpuAndPidsAreHeldToThem() throws Exception {
        String files = Guest.isV2()
                ? "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); cat cpu.weight cpu.max memory.max memory.swap.max pids.max"
                : "for f in cpu.shares cpu.cfs_quota_us memory.limit_in_bytes pids.max; do c=${f%%.*}; cat /sys/fs/cgroup/$c$(grep -E \"[:,]$c[:,]\" /proc/self/cgroup | cut -d: -f3)/$f; done";
        String output = run(
                2,
                "exec cglet limit --cpu 250m --memory 64Mi --pids 8 -- sh -c '" + files
                        + "; timeout 4 sh -c \"while :; do :; done\"; for i in 1 2 3 4 5 6 7 8; do sleep 1000 & trap \"kill $! $all; wait\" EXIT; all=\"$all $!\"; done'");
        assertThat(output)
                .startsWith(Guest.isV2() ? "10\n25000 100000\n67108864\n0\n8\n" : "256\n25000\n67108864\n8\n")
                .contains(
                        "hit the cpu limit of 250m: throttled in",
                        "hit the pids limit of 8: 1 fork refused",
                        "peak tasks")
                .doesNotContain("memory limit", "left ");
        MatchResult average = Pattern.compile("\\((\\d+)m on average")
                .matcher(output)
                .results()
                .findFirst()
                .orElseThrow();
        assertThat(Integer.parseInt(average.group(1))).isLessThan(300);
    }

    @Test
    void writesAreSlowedToTheIoLimit() throws Exception {
        assertThat(
                        run(
                                0,
                                "exec cglet limit --io '/dev/vdb wbps=1Mi' -- dd if=/dev/zero of=/dev/vdb bs=64k count=96 oflag=direct"))
                .containsPattern(
                        "written 6Mi\n.*hit the IO limit wbps=1Mi of /dev/vdb: (\\d{3,4}(\\.\\d)?Ki|1Mi) a second");
    }

    @Test
    void aNestedCommandStaysUnderTheOuterLimitsAndSeveralRunAtOnce() throws Exception {
        String own = Guest.isV2()
                ? "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)"
                : "/sys/fs/cgroup/memory$(grep :memory: /proc/self/cgroup | cut -d: -f3)";
        String output = run(0, """
                exec cglet limit --memory 190Mi -- sh -c 'own=%s
                  mkdir $own/cglet_limit_1_99999999  # as if a run had been killed together with its keeper
                  cglet limit --memory 16Mi -- %s & cglet limit --pids 5 -- %s
                  wait $!; echo inner $?; %3$s; echo below: $(find $own -mindepth 1 -type d)'""".formatted(own, FILL, SHOW));
        assertThat(output)
                .containsPattern("/cglet_limit_\\w+/cglet_limit_\\w+\n")
                .contains("inner 137", "below:\n", "hit the memory limit of 16Mi: the kernel killed")
                .doesNotContain("limit of 190Mi: the kernel killed", "/cglet-others\n", "error", "warning");
    }

    @Test
    void anOrdinaryUserGetsLimitsOnV2AndIsToldWhatCannotBeEnforced() throws Exception {
        Guest.sh("systemctl start user@1000; chmod 777 \"$1\"", folder);
        try {
            if (!Guest.isV2()) {
                assertThat(run(125, AS_LAB + "cglet limit --cpu 1 -- touch ran"))
                        .contains("cannot enforce limits here", "sudo");
            } else {
                assertThat(run(
                                137,
                                "exec " + AS_LAB + "cglet limit --cpu 1 --memory 32Mi -- sh -c '" + SHOW + "; exec "
                                        + FILL + "'"))
                        .contains(
                                "/user@1000.service/app.slice/cglet-limit-",
                                "hit the memory limit of 32Mi",
                                "OOMKilled");
                assertThat(run(125, AS_LAB + "cglet limit --io '/dev/vdb wbps=1Mi' -- touch ran"))
                        .contains("cannot enforce --io: the io controller is not available", "Delegate=io");
            }
            assertThat(folder.resolve("ran")).doesNotExist();
        } finally {
            Guest.sh("systemctl stop user@1000");
        }
    }

    @Test
    void insideAPodItIsRefused() throws Exception {
        try {
            assertThat(
                            run(
                                    125,
                                    "systemd-run -q --scope --slice=cglet_test-pods-pod0123abcd_4567.slice cglet limit --cpu 1 -- true"))
                    .contains("belongs to a pod");
        } finally {
            Guest.sh("systemctl stop cglet_test.slice");
        }
    }

    @Test
    void whatOutlivesTheCommandStaysLimitedAndTheCgroupGoesWithIt() throws Exception {
        try (Job job =
                new Job(folder, VARIABLES, "exec cglet limit --memory 32Mi -- sh -c 'sleep 1000 & echo pid $!'")) {
            assertThat(job.finish()).contains("left 1 process running");
            long pid = Long.parseLong(job.await("pid (\\d+)").group(1));
            assertThat(Files.readString(Path.of("/proc/" + pid + "/cgroup"))).contains("/cglet_limit_");
            Job.kill("TERM", pid);
            Await.until(() -> assertThat(leftovers()).isEmpty());
        }
    }

    /** The second case hides systemd, as in a container, and so has cglet nest below a cgroup that holds processes. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "exec",
                "exec systemd-run -q --scope -pDelegate=yes unshare -m sh -c 'mount -t tmpfs none /run/systemd; \"$@\"; exec sleep 1000' sh"
            })
    void afterKill9NothingIsLeft(String wrapper) throws Exception {
        try (Job job = new Job(
                folder,
                VARIABLES,
                wrapper + " cglet limit --memory 32Mi -- sh -c 'setsid sleep 1000 & echo pids $PPID $!; wait'")) {
            MatchResult pids = job.await("pids (\\d+) (\\d+)\n");
            assertThat(leftovers()).contains("/sys/fs/cgroup/");
            Job.kill("KILL", Long.parseLong(pids.group(1)));
            Await.until(() -> assertThat(leftovers() + Job.state(Long.parseLong(pids.group(2))))
                    .isEmpty());
        }
    }

    @Test
    void keysAndJobControlWorkOnATerminal() throws Exception {
        Job.assertTerminalWorks(folder, VARIABLES, "cglet limit --cpu 1 --memory 64Mi");
        assertThat(leftovers()).isEmpty();
    }
}
