package io.cglet.cli.node;

import io.cglet.agent.app.Agent;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Tells of what raises no event but a person watching a run wants to know: an empty start, throttling, a slow stop. */
final class RunProgress {
    private static final Duration INTERVAL = Duration.ofSeconds(3);
    private static final int NOTABLE_PERCENT = 25;

    private final Agent agent;
    private final EventPrinter printer;
    private final Terminal terminal;
    private final boolean canThrottle;
    private final Set<String> throttled = new HashSet<>();
    private CompletableFuture<List<PodSummary>> measurement;
    private long nextAtNanos = System.nanoTime() + INTERVAL.toNanos();
    private boolean first = true;
    private boolean shown;
    private boolean stopping;

    RunProgress(Agent agent, EventPrinter printer, Terminal terminal, boolean canThrottle) {
        this.canThrottle = canThrottle;
        this.agent = agent;
        this.printer = printer;
        this.terminal = terminal;
        this.measurement = agent.measure();
    }

    /** Never waits for the agent. The outcome is complete once the pods have been told to stop. */
    void show(CompletableFuture<List<PodSummary>> outcome) {
        if (outcome.isDone()) {
            if (!stopping && outcome.join().stream().anyMatch(pod -> !pod.pids().isEmpty())) {
                terminal.notice("cglet: stopping the pods; press Ctrl-C to kill them now");
            }
            stopping = true;
        } else if (!shown && measurement.isDone()) {
            show(measurement.join());
            shown = true;
        } else if (shown && canThrottle && System.nanoTime() - nextAtNanos > 0) {
            nextAtNanos = System.nanoTime() + INTERVAL.toNanos();
            measurement = agent.measure();
            shown = false;
        }
    }

    private void show(List<PodSummary> pods) {
        if (first && pods.isEmpty()) {
            terminal.notice("cglet: no pods yet; waiting for .yaml, .yml or .json files");
        }
        first = false;
        Set<String> now = new HashSet<>();
        for (PodSummary pod : pods) {
            String name = Subject.shortName(new NamespacedName(pod.namespace(), pod.name()));
            // A pod that has only just started is throttled in its one period, which says nothing.
            pod.consumption()
                    .filter(used -> used.throttledPercent() >= NOTABLE_PERCENT
                            && pod.ready() > 0
                            && pod.ageMillis() > INTERVAL.toMillis())
                    .filter(used -> now.add(name) && !throttled.contains(name))
                    .ifPresent(used -> printer.line(
                            Instant.now(),
                            name,
                            true,
                            "Throttled",
                            "Out of CPU quota in " + used.throttledPercent() + "% of periods, using "
                                    + Text.millicores(used.averageCpuMillis())));
        }
        throttled.retainAll(now);
        throttled.addAll(now);
    }
}
