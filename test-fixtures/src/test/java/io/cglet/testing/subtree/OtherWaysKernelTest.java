package io.cglet.testing.subtree;

import static io.cglet.testing.Guest.findCgroups;
import static io.cglet.testing.Guest.isV2;
import static io.cglet.testing.Guest.sh;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.subtree.AncestorLimits;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Claims by an ordinary user and without systemd, each from a JVM of its own. */
@RealKernel
class OtherWaysKernelTest {
    private static final String CLAIMER = "java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp '"
            + System.getProperty("java.class.path") + "' " + Claimer.class.getName();

    @TempDir
    Path stateDir;

    @Test
    void anOrdinaryUserIsServedOnV2AndToldWhyNotOnV1() throws Exception {
        // setpriv leaves it in this test's cgroup, which like a login session's is outside the user's manager.
        String asUser = "HOME=/home/lab setpriv --reuid=lab --regid=lab --clear-groups " + CLAIMER + " /home/lab/state";
        sh("systemctl start user@1000");
        String output = sh(asUser + " start list release");
        if (isV2()) {
            assertThat(output)
                    .contains("claimed /user.slice/user-1000.slice/user@1000.service/cglet_")
                    .containsPattern("started (\\d+)\nfound \\[\\1]$");
            assertThat(sh("find /sys/fs/cgroup/user.slice /run/user/1000 -name '*" + after("cglet_", output) + "*'"))
                    .isEmpty();
        } else {
            assertThat(output).contains("on cgroup v1", "sudo", "--simulate");
        }
    }

    @Test
    void withoutSystemdItNestsIsFoundFromElsewhereAndUndoesItsMoves() throws Exception {
        String box = (isV2() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory") + "/system.slice/box.scope";
        Path script =
                Files.writeString(stateDir.resolve("hide-systemd"), "mount -t tmpfs none /run/systemd && exec \"$@\"");
        String claimer = "unshare --mount sh " + script + " " + CLAIMER + " " + stateDir;
        try {
            String first = sh(
                    "systemd-run -q --scope -u box -p Delegate=yes -p MemoryMax=600M -p CPUQuota=150% -p TasksMax=400"
                            + " sh -c 'sleep 600 >/dev/null 2>&1 & echo bystander $!; exec \"$@\"' sh " + claimer
                            + " start");
            assertThat(first)
                    .contains(
                            "claimed /system.slice/box.scope/cglet_",
                            new AncestorLimits(Limit.of(1500), Limit.of(600 << 20), Limit.of(400)).toString());

            assertThat(sh(claimer + " list release")).endsWith("found [" + after("\nstarted ", first) + "]");

            assertThat(findCgroups("-name '*" + after("cglet_", first) + "' -o -path '*/box.scope/cglet*'"))
                    .isEmpty();
            assertThat(sh("cat " + box + "/cgroup.procs")).isEqualTo(after("bystander ", first));
        } finally {
            sh("systemctl stop box.scope");
        }
    }

    private static String after(String prefix, String output) {
        Matcher match = Pattern.compile(prefix + "(\\w+)").matcher(output);
        assertThat(match.find()).as(output).isTrue();
        return match.group(1);
    }
}
