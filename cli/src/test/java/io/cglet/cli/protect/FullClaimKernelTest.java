package io.cglet.cli.protect;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A pod that fills its claim, with the state folder on ext4 with project quotas. */
@RealKernel
@Tag("protect")
class FullClaimKernelTest {
    private static final String CLAIM = """
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
             "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "%s"}}}}""";

    /** Prints how many whole MiB of 16 were written. */
    private static final String FILL =
            "dd if=/dev/zero of=/mnt/rows bs=64k count=256 || true; echo $(($(stat -c %s /mnt/rows) >> 20))";

    @AutoClose
    private final TestAgent agent;

    FullClaimKernelTest() throws Exception {
        agent = new TestAgent("");
    }

    private static TestPod writer(String name, String dropped) {
        return TestPod.onHost(name)
                .running(TestPod.IDLE)
                .spec("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
                .container(
                        "{volumeMounts: [{name: data, mountPath: /mnt}], securityContext: {capabilities: {drop: [%s]}}}"
                                .formatted(dropped));
    }

    @Test
    void onlyAPodWithCapSysResourcePassesTheRequest() throws Exception {
        Guest.sh(
                "mkfs.ext4 -qF -b 4096 -I 256 -O quota,project /dev/vdb 128M; mount -o prjquota /dev/vdb \"$1\"",
                agent.stateDir());
        agent.write("claim", CLAIM.formatted("4500Ki"));
        agent.start();
        agent.run(writer("held", "SYS_RESOURCE"));
        assertThat(agent.exec("held", FILL)).isEqualTo("4");

        agent.write("claim", CLAIM.formatted("8500Ki"));
        Await.value("the resize", () -> agent.exec("held", FILL), "8"::equals);

        agent.run(writer("root", ""));
        assertThat(agent.exec("root", FILL)).isEqualTo("16");
        assertThat(Guest.sh("\"$1\" get pvc --state-dir \"$2\"", Guest.cglet(), agent.stateDir()))
                .containsPattern("data +Bound +- +16(\\.0)?Mi +8500Ki +yes, except CAP_SYS_RESOURCE +held,root");
        agent.stop();
    }
}
