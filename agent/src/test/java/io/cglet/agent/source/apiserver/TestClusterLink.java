package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** One agent's real ClusterSource and StatusWriter, wired as in ClusterLink, but run by hand on the test's thread. */
public final class TestClusterLink {
    private static final long FIRST_BACK_OFF_MILLIS = 800;
    private static final long MOST_BACK_OFF_STEPS = 16;

    private record Task(Moment at, long serial, Runnable work) {}

    private record Views(Function<Predicate<NamespacedName>, List<PodView>> loop) implements LocalNode {
        @Override
        public PodJson.Node identity() {
            return new PodJson.Node(InMemoryApiServer.NODE, Run.LOOPBACK, true);
        }

        @Override
        public List<PodView> pods(Predicate<NamespacedName> which) {
            return loop.apply(which);
        }

        @Override
        public NodeConfig config() {
            throw new UnsupportedOperationException();
        }

        @Override
        public ObjectNode describe() {
            throw new UnsupportedOperationException();
        }

        @Override
        public Runtimes runtimes() {
            throw new UnsupportedOperationException();
        }

        @Override
        public Routes routes() {
            throw new UnsupportedOperationException();
        }

        @Override
        public JsonNode settings() {
            throw new UnsupportedOperationException();
        }
    }

    private final PriorityQueue<Task> tasks = new PriorityQueue<>(
            Comparator.comparingLong((Task task) -> task.at().bootMillis()).thenComparingLong(Task::serial));
    private final Clock clock;
    private final ClusterSource source;
    private final StatusWriter statuses;
    private long serials;

    public TestClusterLink(
            Api api,
            Clock clock,
            EventLog events,
            SourceSnapshot cached,
            Consumer<SourceSnapshot> listener,
            Function<Predicate<NamespacedName>, List<PodView>> views) {
        this.clock = clock;
        Worker worker = this::later;
        Outages outages = new Outages(events);
        source = new ClusterSource(
                new Reflector.Context(api, worker, outages, clock),
                worker,
                InMemoryApiServer.NODE,
                cached,
                listener,
                this::touch,
                () -> {});
        statuses = new StatusWriter(api, new Views(views), source, outages, clock, worker);
        source.start();
    }

    private void later(Duration delay, Runnable work) {
        tasks.add(new Task(clock.now().plus(withoutJitter(delay)), serials++, work));
    }

    /** {@link Retries} draws each wait from between two doublings, and not by the seed. This rounds it down. */
    private static Duration withoutJitter(Duration delay) {
        long steps = Math.min(MOST_BACK_OFF_STEPS, Long.highestOneBit(delay.toMillis() / FIRST_BACK_OFF_MILLIS));
        return steps == 0 ? delay : Duration.ofMillis(steps * FIRST_BACK_OFF_MILLIS);
    }

    public void touch(NamespacedName pod) {
        statuses.touch(pod);
    }

    /** As when the Lease is renewed after an outage. */
    public void reconnect() {
        source.reconnect();
    }

    public Optional<Moment> nextDue() {
        return Optional.ofNullable(tasks.peek()).map(Task::at);
    }

    public void runNext() {
        tasks.remove().work().run();
    }
}
