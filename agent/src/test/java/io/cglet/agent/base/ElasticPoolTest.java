package io.cglet.agent.base;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.testing.Await;
import io.cglet.testing.ManualClock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ElasticPoolTest {
    private final ManualClock clock = new ManualClock();
    private final List<Runnable> timers = new CopyOnWriteArrayList<>();
    private final ElasticPool pool = new ElasticPool("test", 2, Duration.ofSeconds(2), clock, (delay, callback) -> {
        timers.add(callback);
        return () -> {};
    });

    @Test
    void workPassesTasksThatHangAndAnIdlePoolHasNoTimer() throws Exception {
        CompletableFuture<Void> server = new CompletableFuture<>();
        AtomicInteger stuck = new AtomicInteger();
        Runnable hangs = () -> {
            stuck.incrementAndGet();
            server.join();
        };
        pool.execute(hangs);
        pool.execute(hangs);
        Await.condition("both threads to hang", () -> stuck.get() == 2);
        assertThat(timers).isEmpty();

        IntStream.range(0, 10).forEach(any -> pool.execute(hangs));
        CompletableFuture<Void> other = CompletableFuture.runAsync(() -> {}, pool);
        for (int threads : List.of(6, 12)) {
            assertThat(other).isNotDone();
            clock.advance(Duration.ofSeconds(2));
            timers.remove(0).run();
            Await.condition(threads + " threads to hang", () -> stuck.get() == threads);
        }

        Await.condition("the other task", other::isDone);
        assertThat(timers).isEmpty();
        server.complete(null);
    }
}
