package io.cglet.agent.pods;

import io.cglet.agent.base.Io;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Whatever happens to a node, it converges, and there is never a second copy of a container or a leak. */
class SimulationTest {
    private static final long FIRST_SEED = Long.getLong("cglet.firstSeed", 0);
    private static final int HISTORIES = Integer.getInteger("cglet.histories", 1000);

    private RandomPods pods = new RandomPods();

    @TempDir
    Path folder;

    @Test
    void everyHistoryConverges() {
        playAll(HISTORIES, History.Sources.NONE);
    }

    @ParameterizedTest
    @EnumSource(names = {"FILES", "API_SERVER", "BOTH"})
    void everyHistoryWithRealSourcesConverges(History.Sources sources) {
        playAll(Math.max(1, HISTORIES / 20), sources);
    }

    @ParameterizedTest
    @CsvSource({"NONE, 4", "BOTH, 20"})
    void noDeviceIsEverWithTwoContainers(History.Sources sources, int share) {
        pods = new RandomPods(List.of("", "app", "app", "first", "first app"));
        playAll(Math.max(1, HISTORIES / share), sources);
    }

    private void playAll(int histories, History.Sources sources) {
        LongStream.range(FIRST_SEED, FIRST_SEED + histories).parallel().forEach(seed -> play(seed, sources));
    }

    private void play(long seed, History.Sources sources) {
        History history = Io.get(() -> new History(seed, pods, sources, folder.resolve("seed-" + seed)));
        try {
            history.play();
        } catch (AssertionError | IOException | RuntimeException e) {
            throw new AssertionError("seed " + seed + ", real sources " + sources + ":\n" + history.story(), e);
        }
    }
}
