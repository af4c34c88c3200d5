package io.cglet.cli.kernel;

import io.cglet.testing.RealKernel;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;

/**
 * Tests that share one agent, which the subclass starts in a {@code BeforeAll} method. Pods are removed after each
 * test, and after the last the agent must end cleanly and leave nothing.
 */
@RealKernel
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SharedAgentTest {
    @AutoClose
    protected TestAgent agent;

    /** Override this to do more after the agent has ended: a subclass's own {@code AfterAll} method runs before. */
    protected void stop() throws Exception {
        agent.stop();
    }

    @AfterEach
    protected final void removePods() throws Exception {
        agent.removeAll();
    }

    @AfterAll
    protected final void stopAgent() throws Exception {
        stop();
    }
}
