package io.cglet.agent.app;

import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.report.events.EventLog;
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

    /** Of the first reading, so that a folder of broken files cannot fill the heap. */
    private static final int MOST_HELD = 2_000;

    private final EventLog events;
    private final Set<String> skippedKinds = new HashSet<>();
    private final List<List<Problem>> held = new ArrayList<>();
    private final Map<String, Integer> heldKinds = new TreeMap<>();
    private int heldProblems;
    private boolean holding = true;

    ManifestReports(EventLog events) {
        this.events = events;
    }

    @Override
    public synchronized void accept(Manifests manifests) {
        if (holding) {
            manifests.skippedKinds().forEach((kind, count) -> heldKinds.merge(kind, count, Integer::sum));
            List<Problem> problems = manifests.problems().stream()
                    .filter(problem -> heldProblems < (problem.isError() ? MOST_HELD : MOST_HELD / 2))
                    .toList();
            held.add(problems);
            heldProblems += problems.size();
            return;
        }
        report(manifests.problems());
        if (skippedKinds.addAll(manifests.skippedKinds().keySet())) {
            manifests.skippedNotice().ifPresent(notice -> events.normal(events.node(), "KindSkipped", notice));
        }
    }

    private void report(List<Problem> ofOneFile) {
        ofOneFile.stream()
                .sorted(Comparator.comparing(problem -> !problem.isError()))
                .limit(MOST_PER_FILE)
                .forEach(problem -> events.warning(
                        events.node(), problem.isError() ? "InvalidManifest" : "ManifestWarning", problem.toString()));
    }

    /** The errors of the first reading, which is held back in case the agent refuses to start on it. */
    synchronized String firstErrors() {
        return Problem.errors(held.stream().flatMap(List::stream).toList());
    }

    synchronized void release() {
        holding = false;
        accept(new Manifests(List.of(), List.of(), List.of(), List.of(), heldKinds, List.of()));
        held.forEach(this::report);
        held.clear();
    }
}
