package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Guest;
import java.io.IOException;

/** The guest's containerd, with the handlers runc and crun. */
public final class Containerd {
    public static final String IMAGE = "localhost/busybox:lab";

    private static String runningDriver = "";

    private Containerd() {}

    /** Sets containerd to this cgroup driver, which the agent is left to find out. */
    public static TestAgent agent(String driver, String config) throws Exception {
        use(driver);
        return new TestAgent(config);
    }

    public static void use(String driver) throws IOException, InterruptedException {
        if (!runningDriver.equals(driver)) {
            Guest.sh("\"$1\"/test-fixtures/guest/kubelet-node runtime $2", Guest.checkout(), driver);
            runningDriver = driver;
        }
    }

    /** Whether runc is 1.3.2 or later, which gives one core's shares the weight 100. */
    public static boolean hasQuadraticWeights() throws IOException, InterruptedException {
        return Guest.sh("dpkg --compare-versions \"$(dpkg-query -Wf '${Version}' runc)\" lt 1.3.2 || echo yes")
                .equals("yes");
    }

    public static void assertNothingLeft() throws Exception {
        assertThat(
                        Guest.sh(
                                "ctr -n k8s.io containers ls -q; grep /var/tmp/agent /proc/mounts || true; ls /run/systemd/system.control 2>/dev/null | grep cglet_ || true"))
                .as("leftovers")
                .isEmpty();
    }
}
