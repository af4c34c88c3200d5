package io.cglet.cli.kernel;

import org.junit.jupiter.api.Tag;

/** The same limits hold for a pod from an image. */
@Tag("images")
class ImageLimitsKernelTest extends LimitsKernelTest {
    @Override
    TestAgent newAgent(String config) throws Exception {
        return Containerd.agent("cgroupfs", config).withImages();
    }
}
