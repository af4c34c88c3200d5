package io.cglet.agent.app.observe;

import io.cglet.agent.base.Failures;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/** What the kubelet last said of its pods. It is asked in the background, and its last answer is kept while it is down. */
final class KubeletSpecs {
    static final String REASON = "NoPodSpecs";

    /** A burst of new pods costs the kubelet one list in this time. */
    private static final Duration LEAST_GAP = Duration.ofSeconds(1);

    private final EventLog events;
    private final Clock clock;
    private final Executor background;
    private final Runnable onChange;

    private volatile Map<String, KubeletApi.Reported> latest = Map.of();
    private volatile boolean asking;
    private volatile Optional<String> trouble = Optional.empty();
    private Optional<Moment> askedAt = Optional.empty();

    /** {@code onChange} runs in the background. The other methods are for one thread. */
    KubeletSpecs(EventLog events, Clock clock, Executor background, Runnable onChange) {
        this.events = events;
        this.clock = clock;
        this.background = background;
        this.onChange = onChange;
    }

    Map<String, KubeletApi.Reported> latest() {
        return latest;
    }

    /** The read-only port in a kubelet's own configuration. */
    static Optional<Observing.Kubelet> readOnlyPortOf(NodeConfig config) {
        return config.readOnlyPort().map(port -> {
            String host = port.getAddress().isAnyLocalAddress()
                    ? "127.0.0.1"
                    : port.getAddress().getHostAddress();
            URI url = URI.create("http://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port.getPort());
            return new Observing.Kubelet(url, Optional.empty(), Optional.empty());
        });
    }

    void ask(Optional<Observing.Kubelet> kubelet) {
        Moment now = clock.now();
        if (asking || askedAt.filter(at -> now.isBefore(at.plus(LEAST_GAP))).isPresent()) {
            return;
        }
        askedAt = Optional.of(now);
        if (kubelet.isEmpty()) {
            report(
                    "No kubelet with a read-only port was found, so only static pods' annotations, owners and memory requests are known; set cglet.kubelet.url");
            return;
        }
        asking = true;
        background.execute(() -> fetch(kubelet.get()));
    }

    private void fetch(Observing.Kubelet kubelet) {
        try {
            Map<String, KubeletApi.Reported> pods = KubeletApi.pods(kubelet);
            trouble = Optional.empty();
            if (!pods.equals(latest)) {
                latest = pods;
                onChange.run();
            }
        } catch (IOException e) {
            report("Cannot ask the kubelet at " + kubelet.url() + " for its pods: " + Failures.describe(e));
        } finally {
            asking = false;
        }
    }

    private void report(String message) {
        if (!trouble.equals(Optional.of(message))) {
            trouble = Optional.of(message);
            events.warning(events.node(), REASON, message);
        }
    }
}
