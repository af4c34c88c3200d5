package io.cglet.agent.policy.adjust;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.ManualClock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Against a kernel that takes pages oldest first, and a workload that reads its hot ones back at once. */
class ReclaimPaceTest {
    private static final long MI = 1 << 20;

    @ParameterizedTest
    @CsvSource({"128, 128, 1", "128, 128, 5", "256, 0, 2"})
    void coldMemoryBehindHotIsFoundWithinTheBudgetOfStall(int hotMi, int coldMi, int stallMillisPerMi) {
        ManualClock clock = new ManualClock();
        ReclaimPace pace = new ReclaimPace(clock.now());
        Deque<Boolean> isHot = new ArrayDeque<>(Collections.nCopies(hotMi, true));
        isHot.addAll(Collections.nCopies(coldMi, false));
        Moment end = clock.now().plus(Duration.ofHours(6));
        Duration stall = Duration.ZERO;
        Duration total = Duration.ZERO;

        while (clock.now().isBefore(end)) {
            clock.advance(pace.nextAt().since(clock.now()));
            ReclaimPace.Step step = pace.step(
                    new Activity(
                            ReclaimPace.INTERVAL,
                            Map.of(Pressure.Resource.MEMORY, stall),
                            Duration.ZERO,
                            Duration.ZERO,
                            Map.of(),
                            0,
                            isHot.size() * MI,
                            0,
                            0),
                    true,
                    clock.now());
            stall = Duration.ZERO;
            for (long taken = 0; !step.endsRound() && taken < step.bytes(); taken += MI) {
                if (isHot.remove()) {
                    isHot.add(true);
                    stall = stall.plusMillis(stallMillisPerMi);
                }
            }
            total = total.plus(stall);
        }

        assertThat(isHot).hasSize(hotMi);
        assertThat(total).isLessThan(Duration.ofHours(6).dividedBy(1000));
    }
}
