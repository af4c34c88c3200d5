package io.cglet.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.time.ClockChanges;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

@RealKernel
class ClockChangesKernelTest {
    @Test
    void eachSettingOfTheClockIsHeardOnce() throws Exception {
        AtomicInteger heard = new AtomicInteger();
        try (Watcher watcher = new Watcher();
                Watch unused = ClockChanges.watch(watcher, heard::incrementAndGet)) {
            for (int times = 1; times <= 2; times++) {
                int expected = times;
                assertThat(new ProcessBuilder("date", "-s", "+1 second").start().waitFor())
                        .isZero();
                Await.until(() -> assertThat(heard).hasValue(expected));
            }
        }
    }
}
