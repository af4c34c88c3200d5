package io.cglet.agent.pods;

import java.io.IOException;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Whatever happens to a node, it converges, and there is never a second copy of a container or a leak. */
class SimulationTest {
    private static final long FIRST_SEED = Long.getLong("cglet.firstSeed", 0);
    private static final int HISTORIES = Integer.getInteger("cglet.histories", 1000);

    private final RandomPods pods = new RandomPods();

    @Test
    void everyHistoryConverges() {
        LongStream.range(FIRST_SEED, FIRST_SEED + HISTORIES).parallel().forEach(this::play);
    }

    private void play(long seed) {
        History history = new History(seed, pods);
        try {
            history.play();
        } catch (AssertionError | IOException | RuntimeException e) {
            throw new AssertionError("seed " + seed + ":\n" + history.story(), e);
        }
    }
}
