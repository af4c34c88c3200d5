package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** cglet and the runtime agree on a container's cgroup, under a driver that no configuration names. */
@RealKernel
@Tag("more-images")
@Tag("smoke")
class RuntimeKernelTest {
    @AutoClose
    private TestAgent agent;

    private static TestPod pod(String name, String cpu, String memory) {
        return TestPod.ofImage(name, Containerd.IMAGE)
                .spec("hostNetwork: true")
                .running(TestPod.IDLE)
                .request("cpu", cpu)
                .limit("memory", memory);
    }

    /** The shares and memory limit in containerd's copy of the spec, then systemd's weight and limit. */
    private static String known(Cgroup scope) throws Exception {
        return Guest.sh("""
                scope=${1##*/}; id=${scope#cri-containerd-}
                echo $(ctr -n k8s.io containers info ${id%.scope} | jq '.Spec.linux.resources | .cpu.shares, .memory.limit') \\
                  $(systemctl show --value -p CPUWeight $scope) $(systemctl show --value -p MemoryMax $scope)
                """, scope.path());
    }

    @Test
    void theRuntimesWeightOutlastsAResizeAndTheLossOfItsRecords() throws Exception {
        assumeTrue(Guest.isV2(), "v1 has shares and no weight");
        boolean quadratic = Containerd.hasQuadraticWeights();
        agent = Containerd.agent("systemd", "").start();
        Cgroup web = agent.run(pod("web", "1", "32Mi"));
        long pid = agent.pid("web", "app");
        assertThat(web.read("cpu.weight")).isEqualTo(quadratic ? "100" : "39");

        agent.write(pod("web", "500m", "48Mi"));
        String weight = quadratic ? "59" : "20";
        Await.value("the resize", () -> known(web), ("512 50331648 " + weight + " 50331648")::equals);
        assertThat(agent.output()).doesNotContain("DriftRepaired");

        agent.signal("KILL");
        agent.awaitExit();
        Guest.sh("cd \"$1\"/sandboxes/*; truncate -s 20 sandbox.json containers/app/0.json", agent.stateDir());
        agent.start();
        assertThat(agent.pid("web", "app")).isEqualTo(pid);
        Await.condition("the repair of drift", () -> {
            web.write("cpu.weight", "7");
            Thread.sleep(2000);
            return agent.events("web", "DriftRepaired")
                    .contains("cpu.weight of container app had been changed to \"7\"; put back \"" + weight + "\"");
        });
        assertThat(Guest.sh("\"$1\" explain web --state-dir \"$2\"", Guest.cglet(), agent.stateDir()))
                .contains("cpu.weight = " + weight)
                .doesNotContain("(differs)");

        // A restart joins the sandbox that was found again, where a new one would have another process.
        String sandbox = Guest.sh("ctr -n k8s.io containers ls -q 'labels.\"io.cri-containerd.kind\"==sandbox'");
        Guest.sh("kill -9 $1", pid);
        agent.awaitPod(
                "web",
                it -> TestAgent.status(it)
                                .at("/lastState/terminated/reason")
                                .asText()
                                .equals("Error")
                        && TestAgent.status(it).path("ready").asBoolean());
        assertThat(Guest.sh("ctr -n k8s.io containers ls -q")).contains(sandbox);
        assertThat(agent.output()).doesNotContain("FailedSync", "CannotEnforce", "SandboxChanged");
        agent.stop();
        Containerd.assertNothingLeft();
    }
}
