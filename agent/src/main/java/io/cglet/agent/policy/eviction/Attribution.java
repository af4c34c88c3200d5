package io.cglet.agent.policy.eviction;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Follows who uses one resource, to say which pods are a cause of its shortage. Size alone cannot tell a pod that runs
 * away from one that was there first, so growth is measured from a baseline: the last sample at which there was ample
 * room, or at which something outside the pods was taking what was left.
 */
public final class Attribution {
    private static final Duration WHILE_RISING = Duration.ofMillis(400);
    private static final Duration WHILE_STEADY = Duration.ofSeconds(10);

    /** Samples that are further apart do not show what a pod is doing now. */
    private static final Duration LONGEST_GAP = Duration.ofSeconds(3);

    /** What a pod has added to what stays is forgotten over about this time, so that one burst is no rate. */
    private static final Duration RATE_WINDOW = Duration.ofMinutes(10);

    private static final int WINDOWS_PER_HOUR = 6;

    /** The pod that is to go, and why. */
    public record Choice(PodUse victim, String explanation) {}

    private final String resource;
    private final Duration leastPause;
    private final Map<NamespacedName, PodUse> baseline = new HashMap<>();
    private Map<NamespacedName, Double> addedLately = Map.of();
    private long outsideAtBaseline;
    private Optional<UsageSample> previous = Optional.empty();
    private Optional<UsageSample> latest = Optional.empty();
    private boolean sampledWhileDue;
    private boolean judged;

    public Attribution(String resource, Duration leastPause) {
        this.resource = resource;
        this.leastPause = leastPause;
    }

    /** Pods are read when the level has moved, so a quiet node costs nothing. */
    public boolean wantsSample(Margin margin, Moment now) {
        sampledWhileDue &= margin.due();
        if (latest.isEmpty() || (margin.due() && !sampledWhileDue)) {
            return true;
        }
        Duration age = now.since(latest.get().to());
        long available = margin.level().available();
        long step = Math.max(margin.material(), (available - margin.target()) / 8);
        boolean moved = Math.abs(available - latest.get().level().available()) >= step;
        return (moved && age.compareTo(leastPause) >= 0)
                || (margin.due() && age.compareTo(isAnyWriting() ? WHILE_RISING : WHILE_STEADY) >= 0);
    }

    /** The margin is the one at which the sample was asked for. */
    public void add(UsageSample sample, Margin margin) {
        long podsRise = sample.ofPods() - latest.map(UsageSample::ofPods).orElse(0L);
        long outsideRise = sample.outside() - latest.map(UsageSample::outside).orElse(0L);
        // Only a new high counts, or the ups and downs of others would hide a slow leak.
        boolean takenFromOutside =
                sample.outside() - outsideAtBaseline >= margin.material() && outsideRise > 2 * Math.max(0, podsRise);
        Map<NamespacedName, PodUse> pods = byKey(sample);
        if (takenFromOutside || sample.level().available() >= margin.ample()) {
            baseline.putAll(pods);
            outsideAtBaseline = sample.outside();
        }
        baseline.keySet()
                .removeIf(pod -> !pods.containsKey(pod) || pods.get(pod).held() == 0);
        latest.ifPresent(before -> addedLately = addedLately(before, sample));
        previous = latest;
        latest = Optional.of(sample);
        sampledWhileDue = margin.due();
        judged = false;
    }

    /** A rise over a longer time than the window counts in proportion. */
    private Map<NamespacedName, Double> addedLately(UsageSample before, UsageSample sample) {
        double windows = (double) sample.to().since(before.to()).toMillis() / (double) RATE_WINDOW.toMillis();
        Map<NamespacedName, PodUse> earlier = byKey(before);
        Map<NamespacedName, Double> added = new HashMap<>();
        for (PodUse pod : sample.pods()) {
            double remembered = addedLately.getOrDefault(pod.pod(), 0.0) * Math.exp(-windows);
            added.put(pod.pod(), Math.max(0, remembered + (double) stayingRise(pod, earlier) / Math.max(1, windows)));
        }
        return added;
    }

    private static Map<NamespacedName, PodUse> byKey(UsageSample sample) {
        return sample.pods().stream().collect(Collectors.toMap(PodUse::pod, Function.identity()));
    }

    /** Has the next check take a sample, and nothing decided before then. */
    public void expire() {
        sampledWhileDue = false;
    }

    /** The latest sample, if it is of the present shortage. */
    public Optional<UsageSample> current() {
        return latest.filter(any -> sampledWhileDue);
    }

    /** Empty if no pod is a cause. Each sample is judged once. */
    public Optional<Choice> choose(Margin margin) {
        Optional<UsageSample> sample = current().filter(any -> !judged);
        judged = true;
        return sample.flatMap(it -> choose(it, margin));
    }

    private Optional<Choice> choose(UsageSample sample, Margin margin) {
        List<PodUse> evictable =
                sample.pods().stream().filter(PodUse::evictable).toList();
        List<PodUse> above = evictable.stream().filter(PodUse::exceedsRequest).toList();
        Map<NamespacedName, Long> growth = growth(sample, margin);
        List<PodUse> growers = growers(above, growth, margin);
        List<PodUse> causes = new ArrayList<>(growers);
        long unrequested = sample.total(it -> it.evictable() ? Math.max(0, it.freed() - it.requested()) : 0);
        long used = sample.level().used();
        if (unrequested >= used / 2) {
            // Pods fill the node, so each large one is a cause. A steady one goes before a grower only by priority.
            int lowest = growers.stream().mapToInt(PodUse::priority).min().orElse(Integer.MAX_VALUE);
            largest(above, margin).stream().filter(it -> it.priority() < lowest).forEach(causes::add);
        }
        if (causes.isEmpty() && sample.total(it -> it.evictable() ? it.freed() : 0) >= used / 4 * 3) {
            // Too little is reserved for the system, so that even what pods request does not fit.
            growers = growers(evictable, growth, margin);
            causes.addAll(growers);
        }
        Ranking ranking = new Ranking(resource, causes);
        if (ranking.victim().isEmpty()) {
            return Optional.empty();
        }
        PodUse victim = ranking.victim().get();
        String cause = growers.contains(victim)
                ? "This pod's use rose by " + amount(growth.getOrDefault(victim.pod(), 0L)) + " as the node ran short. "
                : "Pods held " + amount(unrequested) + " more than they requested, of " + amount(used) + " in use. ";
        return Optional.of(new Choice(victim, cause + ranking.explain()));
    }

    /** What stays counts only for a pod that adds to it now, and lately a material amount or enough to take the rest in an hour. */
    private Map<NamespacedName, Long> growth(UsageSample sample, Margin margin) {
        Map<NamespacedName, PodUse> before = previous.map(Attribution::byKey).orElse(Map.of());
        boolean showsNow = previous.filter(it -> sample.from().since(it.to()).compareTo(LONGEST_GAP) <= 0)
                .isPresent();
        long enough = Math.min(margin.material(), sample.level().available() / WINDOWS_PER_HOUR);
        Map<NamespacedName, Long> growth = new HashMap<>();
        for (PodUse pod : sample.pods()) {
            boolean filling =
                    showsNow && stayingRise(pod, before) > 0 && addedLately.getOrDefault(pod.pod(), 0.0) >= enough;
            long freedRise = pod.freed()
                    - baseline.getOrDefault(pod.pod(), pod.with(0, 0)).freed();
            growth.put(pod.pod(), freedRise + (filling ? stayingRise(pod, baseline) : 0));
        }
        return growth;
    }

    private static long stayingRise(PodUse pod, Map<NamespacedName, PodUse> before) {
        return pod.staying() - before.getOrDefault(pod.pod(), pod.with(0, 0)).staying();
    }

    private boolean isAnyWriting() {
        Map<NamespacedName, PodUse> before = previous.map(Attribution::byKey).orElse(Map.of());
        return latest.stream().flatMap(it -> it.pods().stream()).anyMatch(pod -> stayingRise(pod, before) > 0);
    }

    private static List<PodUse> growers(List<PodUse> pods, Map<NamespacedName, Long> growth, Margin margin) {
        List<Long> rises =
                pods.stream().map(it -> growth.getOrDefault(it.pod(), 0L)).toList();
        long most = rises.stream().reduce(0L, Math::max);
        return relieves(Math.max(most, rises.stream().reduce(0L, Long::sum)), margin)
                ? pods.stream()
                        .filter(it -> growth.getOrDefault(it.pod(), 0L) * 2 >= most)
                        .toList()
                : List.of();
    }

    /** Small pods count too where all are small. */
    private static List<PodUse> largest(List<PodUse> pods, Margin margin) {
        long least = Math.min(
                margin.material(), pods.stream().mapToLong(PodUse::freed).max().orElse(0) / 4);
        return relieves(pods.stream().mapToLong(PodUse::freed).sum(), margin)
                ? pods.stream().filter(it -> it.freed() > least).toList()
                : List.of();
    }

    /** Whether it is half of what is lacking, or a good part of what is left. */
    private static boolean relieves(long amount, Margin margin) {
        long available = margin.level().available();
        return amount >= margin.material() && amount >= Math.min((margin.target() - available) / 2, available / 3);
    }

    private String amount(long amount) {
        return Ranking.amount(resource, amount);
    }
}
