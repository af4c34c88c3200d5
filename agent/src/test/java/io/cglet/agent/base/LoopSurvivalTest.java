package io.cglet.agent.base;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.ManualClock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LoopSurvivalTest {
    @Test
    void theLoopOutlivesATaskAndAPassThatThrow() throws InterruptedException {
        ManualClock clock = new ManualClock();
        EventLoop loop = new EventLoop(clock);
        List<String> failures = new ArrayList<>();
        loop.execute(() -> {
            throw new OutOfMemoryError("unable to create native thread");
        });

        loop.run(
                () -> {
                    loop.execute(loop::stop);
                    throw new IllegalStateException("a bug");
                },
                failure -> failures.add(failure.getMessage()));

        assertThat(failures).containsExactly("unable to create native thread", "a bug");
    }

    @Test
    void aPoolThatCanStartNoThreadRunsEachTaskOnceAndInOrder() throws Exception {
        AtomicBoolean noPids = new AtomicBoolean(true);
        ExecutorService pool = new WorkerPool(1, task -> new Thread(task) {
            @Override
            public synchronized void start() {
                if (noPids.get()) {
                    throw new OutOfMemoryError("unable to create native thread");
                }
                super.start();
            }
        });
        List<Integer> ran = new CopyOnWriteArrayList<>();

        for (int i = 0; i < 200; i++) {
            int number = i;
            noPids.set(i < 100);
            pool.execute(() -> ran.add(number));
        }
        pool.submit(() -> {}).get();
        pool.shutdown();

        assertThat(ran).isEqualTo(IntStream.range(0, 200).boxed().toList());
    }
}
