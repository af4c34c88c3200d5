package io.cglet.agent.node;

import io.cglet.agent.document.Problem;
import io.cglet.agent.events.EventLog;
import io.cglet.agent.manifest.Manifests;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Turns what the manifest reader says of each file into events. */
final class ManifestReports implements Consumer<Manifests> {
    /** One broken file must not push every other event out. */
    private static final int MOST_PER_FILE = 10;

    private final EventLog events;
    private final Set<String> skippedKinds = new HashSet<>();
    private final List<Manifests> held = new ArrayList<>();
    private boolean holding = true;

    ManifestReports(EventLog events) {
        this.events = events;
    }

    @Override
    public synchronized void accept(Manifests manifests) {
        if (holding) {
            held.add(manifests);
            return;
        }
        manifests.problems().stream()
                .sorted(Comparator.comparing(problem -> !problem.isError()))
                .limit(MOST_PER_FILE)
                .forEach(problem -> events.warning(
                        events.node(), problem.isError() ? "InvalidManifest" : "ManifestWarning", problem.toString()));
        if (skippedKinds.addAll(manifests.skippedKinds().keySet())) {
            manifests.skippedNotice().ifPresent(notice -> events.normal(events.node(), "KindSkipped", notice));
        }
    }

    /** The errors of the first reading, which is held back in case the agent refuses to start on it. */
    synchronized String firstErrors() {
        return Problem.errors(held.stream()
                .flatMap(manifests -> manifests.problems().stream())
                .toList());
    }

    synchronized void release() {
        holding = false;
        Map<String, Integer> skipped = new TreeMap<>();
        for (Manifests manifests : held) {
            manifests.skippedKinds().forEach((kind, count) -> skipped.merge(kind, count, Integer::sum));
        }
        accept(new Manifests(List.of(), List.of(), List.of(), List.of(), skipped, List.of()));
        held.forEach(this);
        held.clear();
    }
}
