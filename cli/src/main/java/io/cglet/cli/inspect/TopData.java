package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Explainer;
import io.cglet.agent.inspect.Explanation;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Sampler;
import io.cglet.agent.inspect.Selection;
import io.cglet.agent.inspect.Target;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** What the live view knows: the latest rows, their recent past, and the explanation that is open. */
final class TopData {
    private static final int KEPT_READINGS = 120;
    private static final int MOST_PROCESSES = 200;

    private final Target start;
    private final Optional<String> namespace;
    private final LongSupplier nanoTime;
    private final Sampler sampler;
    private final Map<CgroupPath, Row> rows = new HashMap<>();
    private final Map<CgroupPath, Deque<Point>> past = new HashMap<>();
    private Host host;
    private List<CgroupIdentity> listed = List.of();
    private List<ProcessReader.Summary> processes = List.of();
    private Optional<Explainer> explainer = Optional.empty();
    private Optional<Explanation> explanation = Optional.empty();

    /** What the sparklines show of one reading. */
    record Point(long cpuMillis, long memoryBytes) {}

    TopData(Target start, Optional<String> namespace, LongSupplier nanoTime) {
        this.start = start;
        this.host = start.host();
        this.namespace = namespace;
        this.nanoTime = nanoTime;
        this.sampler = new Sampler(host, nanoTime, true);
    }

    Host host() {
        return host;
    }

    CgroupIdentity start() {
        return start.identity();
    }

    /** Reads the workloads, whose past goes on meanwhile, and what is in the one that is open. */
    void sample(Optional<CgroupIdentity> open) throws IOException {
        host.inventory().refresh();
        if (host.simulated()) {
            host = host.simulation().orElse(host);
        }
        Selection selection = new Selection(host.inventory(), namespace);
        List<CgroupIdentity> workloads = selection.workloads(start().path());
        listed = open.map(it -> selection.parts(it.path())).orElse(workloads);
        List<CgroupIdentity> wanted = Stream.of(List.of(start(), open.orElse(start())), workloads, listed)
                .flatMap(List::stream)
                .distinct()
                .toList();
        rows.clear();
        // A simulation is planned afresh each time, and has no rates to keep.
        Sampler reader = host.simulated() ? new Sampler(host, nanoTime, false) : sampler;
        for (Row row : Row.of(reader.read(wanted), host.inventory())) {
            rows.put(row.identity().path(), row);
            Deque<Point> points = past.computeIfAbsent(row.identity().path(), path -> new ArrayDeque<>());
            if (row.reading().rates().isPresent()) {
                points.add(new Point(row.cpuMillis(), row.memoryBytes()));
            }
            if (points.size() > KEPT_READINGS) {
                points.remove();
            }
        }
        past.keySet().retainAll(rows.keySet());
        CgroupReader cgroups = host.cgroups();
        processes = open.stream()
                .flatMap(it -> cgroups.subtree(it.path()).stream())
                .flatMap(path -> cgroups.processes(path).stream())
                .distinct()
                .limit(MOST_PROCESSES)
                .flatMap(pid -> cgroups.processReader().summary(pid).stream())
                .sorted(Comparator.comparing(ProcessReader.Summary::resident).reversed())
                .toList();
    }

    /** Finishes the explanation that is under way, if any, and starts the next. With nothing, ends them. */
    void explain(Optional<CgroupIdentity> subject) {
        explanation = subject.flatMap(it -> explainer).map(it -> it.finish(Instant.now()));
        explainer = subject.map(it -> new Explainer(Target.of(host, it), nanoTime));
    }

    List<Row> listed() {
        return listed.stream().flatMap(it -> row(it).stream()).toList();
    }

    Optional<Row> row(CgroupIdentity identity) {
        return Optional.ofNullable(rows.get(identity.path()));
    }

    /** Oldest first. */
    List<Point> past(Row row) {
        return List.copyOf(past.getOrDefault(row.identity().path(), new ArrayDeque<>()));
    }

    List<ProcessReader.Summary> processes() {
        return processes;
    }

    Optional<Explanation> explanation() {
        return explanation;
    }
}
