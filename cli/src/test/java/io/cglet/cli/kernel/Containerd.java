package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Guest;
import java.io.IOException;

/** The guest's containerd, with the handlers runc and crun. */
public final class Containerd {
    public static final String IMAGE = "localhost/busybox:lab";

    private static String runningDriver = "";

    private Containerd() {}

    /** An agent for this cgroup driver, with containerd set to the same. */
    public static TestAgent agent(String driver, String config) throws Exception {
        use(driver);
        return new TestAgent("cgroupDriver: " + driver + "\n" + config);
    }

    public static void use(String driver) throws IOException, InterruptedException {
        if (!runningDriver.equals(driver)) {
            Guest.sh("\"$1\"/test-fixtures/guest/kubelet-node runtime $2", Guest.checkout(), driver);
            runningDriver = driver;
        }
    }

    public static void assertNothingLeft() throws Exception {
        assertThat(
                        Guest.sh(
                                "ctr -n k8s.io containers ls -q; grep /var/tmp/agent /proc/mounts || true; ls /run/systemd/system.control 2>/dev/null | grep cglet_ || true"))
                .as("leftovers")
                .isEmpty();
    }
}
