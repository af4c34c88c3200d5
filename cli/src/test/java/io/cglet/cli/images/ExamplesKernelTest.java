package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the README has a new user type. */
@RealKernel
@Tag("images")
@Tag("smoke")
class ExamplesKernelTest {
    private static final String IMAGE = "docker.io/library/busybox:1.36";

    @Test
    void theExampleFromAnImageServesItsPageWithoutAWarning() throws Exception {
        TestAgent agent = Containerd.agent("cgroupfs", "");
        Guest.sh("ctr -n k8s.io images tag --force $1 $2", Containerd.IMAGE, IMAGE);
        try {
            agent.launch(
                    List.of("sh", "-c", "exec \"$@\" 2>errors", "sh"),
                    "run",
                    Guest.checkout().resolve("examples/images").toString());
            agent.awaitOutput("web/httpd +Started");
            agent.awaitPod("web", it -> TestAgent.status(it).path("ready").asBoolean());

            assertThat(Guest.get(8080, "/")).isEqualTo("Hello from cglet");
            assertThat(agent.cgroup("web", "httpd").read(Cgroup.memoryLimitFile()))
                    .isEqualTo(Integer.toString(32 << 20));
            agent.signal("INT");
            assertThat(agent.awaitExit()).as(agent.output()).isZero();
            assertThat(Guest.sh("\"$1\" events --state-dir \"$2\" -o json", Guest.cglet(), agent.stateDir()))
                    .contains("Started", "Removed")
                    .doesNotContain("Warning");
            assertThat(Files.readAllLines(agent.folder().resolve("errors")))
                    .as("all but where it runs, and that it stops")
                    .allMatch(line -> line.matches("cglet: (/cglet_|stopping).*"));
            TestAgent.assertNothingLeft();
            Containerd.assertNothingLeft();
        } finally {
            agent.close();
            Guest.sh("ctr -n k8s.io images rm $1", IMAGE);
        }
    }
}
