package io.cglet.cgroupfs.subtree;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UnitQueueTest {
    private static final CgroupPath POD = CgroupPath.of("/pod.slice");

    private final List<String> accepted = new ArrayList<>();
    private final Deque<Runnable> retries = new ArrayDeque<>();
    private boolean busy;

    private final UnitQueue queue = new UnitQueue(
            new UnitQueue.Manager() {
                @Override
                public void set(CgroupPath unit, List<String> assignments, boolean isNew) throws IOException {
                    ask(String.join(" ", assignments));
                }

                @Override
                public void stop(CgroupPath unit) throws IOException {
                    ask("stop");
                }
            },
            Runnable::run,
            retries::add);

    private void ask(String request) throws IOException {
        if (busy) {
            throw new IOException("timed out");
        }
        accepted.add(request);
    }

    @Test
    void aValueThatSystemdDidNotTakeIsSentAgainUntilItDoes() {
        busy = true;
        queue.set(POD, Map.of("MemoryMax", "64"));
        retries.remove().run();
        assertThat(queue.failure(POD)).contains("timed out");

        busy = false;
        retries.remove().run();

        assertThat(accepted).containsExactly("MemoryMax=64");
        assertThat(queue.failure(POD)).isEmpty();
        assertThat(retries).isEmpty();
    }

    @Test
    void aRetryDoesNotBringBackAValueThatWasTakenBack() {
        queue.set(POD, Map.of("MemoryMax", "64"));
        busy = true;
        queue.set(POD, Map.of("MemoryMax", "32"));
        busy = false;

        queue.set(POD, Map.of("MemoryMax", "64"));
        retries.remove().run();

        assertThat(accepted).containsExactly("MemoryMax=64");
        assertThat(queue.failure(POD)).isEmpty();
    }

    @Test
    void aSliceCountsAsStoppingUntilAStopHasSucceeded() {
        busy = true;
        queue.forget(POD);
        assertThat(queue.stopping()).containsExactly(POD);

        busy = false;
        retries.remove().run();

        assertThat(accepted).containsExactly("stop");
        assertThat(queue.stopping()).isEmpty();
    }
}
