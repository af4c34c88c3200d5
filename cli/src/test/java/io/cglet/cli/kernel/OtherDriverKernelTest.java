package io.cglet.cli.kernel;

import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/** The scenarios for images again, each under the cgroup driver that it has not had. */
@RealKernel
@Tag("other-driver")
class OtherDriverKernelTest {
    @Nested
    class Limits extends LimitsKernelTest {
        @Override
        TestAgent newAgent(String config) throws Exception {
            return Containerd.agent("systemd", config).withImages();
        }
    }

    @Nested
    class Upkeep extends UpkeepKernelTest {
        @Override
        TestAgent newAgent(String config) throws Exception {
            return Containerd.agent("cgroupfs", config).withImages();
        }
    }
}
