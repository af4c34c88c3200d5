package io.cglet.cli.kernel;

import org.junit.jupiter.api.Tag;

/** A pod from an image is kept true in the same ways, and under the driver where systemd writes too. */
@Tag("more-images")
class ImageUpkeepKernelTest extends UpkeepKernelTest {
    @Override
    TestAgent newAgent(String config) throws Exception {
        return Containerd.agent("systemd", config).withImages();
    }
}
