package io.cglet.agent.report.history;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Workload.Owner;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventStore;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Reads what agents have recorded in a state folder. Needs no agent and writes nothing. */
public final class History {
    /** How far back fine samples are kept before a kill. */
    public static final Duration PRELUDE = Duration.ofMinutes(10);

    public static final Duration LONGEST = Resolution.COARSE.keptFor;

    /** One container's samples and kills, each in order of time. Either list may be empty. */
    public record Past(Series.Id id, List<Sample> samples, List<Event> kills) {
        /** How it was set up when it was last seen. */
        public Optional<Series> latest() {
            return samples.isEmpty()
                    ? Optional.empty()
                    : Optional.of(samples.get(samples.size() - 1).series());
        }
    }

    private final StateDir stateDir;

    public History(StateDir stateDir) {
        this.stateDir = stateDir;
    }

    /** Picks containers by their pod and by the workload that it belongs to. */
    public interface Choice {
        boolean includes(NamespacedName pod, Optional<Owner> owner);
    }

    /** Fine samples as far back as there are any, and coarse ones before those. Sorted by name. */
    public List<Past> since(Choice choice, Instant since) throws IOException {
        Map<Series.Id, List<Sample>> samples = read(Resolution.COARSE, choice, since);
        read(Resolution.FINE, choice, since)
                .forEach((id, fine) -> samples.put(id, joined(samples.getOrDefault(id, List.of()), fine)));
        return withKills(samples, choice, since, Instant.MAX);
    }

    /** As {@link #since}, with every other replica of the chosen pods' workloads. */
    public List<Past> ofWorkloads(Choice choice, Instant since) throws IOException {
        record Workload(String namespace, Owner owner) {}
        List<Past> chosen = since(choice, since);
        Set<Workload> missed = chosen.stream()
                .flatMap(past -> past.latest().stream())
                .filter(series ->
                        !choice.includes(new NamespacedName(series.pod().namespace(), ""), series.owner()))
                .flatMap(series ->
                        series.owner().map(owner -> new Workload(series.pod().namespace(), owner)).stream())
                .collect(Collectors.toSet());
        return missed.isEmpty()
                ? chosen
                : since(
                        (pod, owner) -> choice.includes(pod, owner)
                                || owner.filter(it -> missed.contains(new Workload(pod.namespace(), it)))
                                        .isPresent(),
                        since);
    }

    /** The fine samples that led up to a kill, of every container of its pod that still has them. */
    public List<Past> before(Event kill) throws IOException {
        Choice choice = (pod, owner) -> pod.equals(kill.subject().key());
        Instant from = kill.last().wall().minus(PRELUDE);
        long until = kill.last().wall().getEpochSecond();
        Map<Series.Id, List<Sample>> samples = read(Resolution.KILLS, choice, from);
        read(Resolution.FINE, choice, from)
                .forEach((id, fine) ->
                        samples.computeIfAbsent(id, it -> new ArrayList<>()).addAll(fine));
        samples.replaceAll((id, all) -> all.stream()
                .filter(sample -> sample.end() <= until)
                .distinct()
                .sorted(Comparator.comparingLong(Sample::end))
                .toList());
        samples.values().removeIf(List::isEmpty);
        return withKills(samples, choice, from, kill.last().wall());
    }

    private Map<Series.Id, List<Sample>> read(Resolution resolution, Choice choice, Instant since) throws IOException {
        return new Segments(stateDir.history(), resolution)
                .read(series -> choice.includes(series.pod(), series.owner()), since).stream()
                        .sorted(Comparator.comparingLong(Sample::end))
                        .collect(Collectors.groupingBy(
                                it -> it.series().id(), TreeMap::new, Collectors.toCollection(ArrayList::new)));
    }

    /** No second counts twice: the coarse sample in which the fine ones begin stands for those that it covers. */
    private static List<Sample> joined(List<Sample> coarse, List<Sample> fine) {
        long fineFrom = fine.get(0).start();
        List<Sample> all = new ArrayList<>(coarse.stream()
                .filter(sample -> sample.start() < fineFrom - Sampler.INTERVAL.toSeconds() / 2)
                .toList());
        long coveredUntil =
                all.isEmpty() ? Long.MIN_VALUE : all.get(all.size() - 1).end();
        fine.stream().filter(sample -> sample.end() > coveredUntil).forEach(all::add);
        return all;
    }

    private List<Past> withKills(Map<Series.Id, List<Sample>> samples, Choice choice, Instant from, Instant until)
            throws IOException {
        Map<Series.Id, List<Event>> kills = EventStore.read(stateDir).stream()
                .map(EventStore.Stored::event)
                .filter(event -> event.kill().isPresent())
                .filter(event -> !event.last().wall().isBefore(from)
                        && !event.last().wall().isAfter(until))
                .sorted(Comparator.comparing(event -> event.last().wall()))
                .collect(Collectors.groupingBy(event -> Series.Id.of(event.subject())));
        Set<Series.Id> ids = new TreeSet<>(samples.keySet());
        kills.keySet().stream()
                .filter(id -> choice.includes(id.pod(), Optional.empty()))
                .forEach(ids::add);
        return ids.stream()
                .map(id -> new Past(id, samples.getOrDefault(id, List.of()), kills.getOrDefault(id, List.of())))
                .toList();
    }
}
