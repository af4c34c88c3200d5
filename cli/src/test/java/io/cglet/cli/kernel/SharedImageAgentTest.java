package io.cglet.cli.kernel;

/** Tests that share an agent from {@link Containerd#agent}, which must leave nothing in containerd either. */
public abstract class SharedImageAgentTest extends SharedAgentTest {
    protected static TestPod pod(String name, String script) {
        return TestPod.ofImage(name, Containerd.IMAGE).spec("hostNetwork: true").running(script);
    }

    @Override
    protected void stop() throws Exception {
        super.stop();
        Containerd.assertNothingLeft();
    }
}
