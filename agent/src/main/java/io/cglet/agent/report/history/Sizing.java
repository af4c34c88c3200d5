package io.cglet.agent.report.history;

import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.OomKill;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** Works out one container's requests and limits from what its replicas used. */
final class Sizing {
    private static final double REQUEST_MARGIN = 1.15;
    private static final double MEMORY_LIMIT_MARGIN = 1.3;
    private static final double CPU_LIMIT_MARGIN = 1.5;
    private static final double AFTER_KILL = 1.5;
    private static final long THROTTLED_PERCENT = 5;

    /** A figure within this share of the present one is not worth a change. */
    private static final double CLOSE_ENOUGH = 0.1;

    private static final long MI = 1 << 20;
    private static final long LEAST_MEMORY_BYTES = 16 * MI;
    private static final long LEAST_CPU_MILLIS = 10;
    private static final long CPU_STEP_MILLIS = 5;

    private final List<History.Past> replicas;
    private final List<Sample> samples;
    private final Series latest;
    private final Duration measured;
    private final Duration least;
    private final List<String> evidence = new ArrayList<>();

    /** Each replica has at least one sample. */
    Sizing(List<History.Past> replicas, Duration least) {
        this.replicas = replicas;
        this.least = least;
        List<Sample> all = replicas.stream()
                .flatMap(past -> past.samples().stream())
                .sorted(Comparator.comparingLong(Sample::end))
                .toList();
        latest = all.get(all.size() - 1).series();
        samples = all.stream().filter(Sample::isMeasured).toList();
        measured = Duration.ofSeconds(replicas.stream()
                .mapToLong(past ->
                        past.samples().stream().mapToLong(Sample::seconds).sum())
                .max()
                .orElse(0));
    }

    Recommendation.Advice advice() {
        Amounts requests = latest.requests();
        Amounts limits = latest.limits();
        boolean enough = !samples.isEmpty() && measured.compareTo(least) >= 0;
        if (!enough) {
            evidence.add("too little data: measured for " + GoDuration.format(measured) + " of the "
                    + GoDuration.format(least) + " needed");
        }
        long cpuRequest = enough ? cpuRequest() : requests.cpuMillis();
        long cpuLimit = enough ? cpuLimit(cpuRequest) : limits.cpuMillis();
        long memoryRequest = enough ? memoryRequest() : requests.memoryBytes();
        long memoryLimit = enough ? memoryLimit() : limits.memoryBytes();

        long killedAt = highestLimitKilledAt();
        if (killedAt > 0) {
            memoryRequest = Math.max(memoryRequest, roundedUp((double) killedAt, MI));
            memoryLimit = Math.max(memoryLimit, roundedUp(killedAt * AFTER_KILL, MI));
        }
        noteOtherKills();
        memoryLimit = memoryLimit == 0 ? 0 : Math.max(memoryLimit, memoryRequest);

        boolean guaranteed = limits.cpuMillis() > 0 && limits.memoryBytes() > 0 && requests.equals(limits);
        Amounts nextLimits = new Amounts(cpuLimit, memoryLimit);
        Recommendation.Sizes next =
                new Recommendation.Sizes(guaranteed ? nextLimits : new Amounts(cpuRequest, memoryRequest), nextLimits);
        Recommendation.Sizes current = new Recommendation.Sizes(requests, limits);
        boolean proposes = enough || !next.equals(current);
        if (proposes && guaranteed) {
            evidence.add("requests stay equal to limits, which keeps the Guaranteed class");
        }
        if (enough && measured.toDays() < 1) {
            evidence.add("less than a day of data, so a daily peak may be missing");
        }
        return new Recommendation.Advice(
                latest.container(),
                latest.init(),
                measured,
                current,
                proposes ? Optional.of(next) : Optional.empty(),
                List.copyOf(evidence),
                latest.heap().flatMap(heap -> HeapCheck.warning(heap, limits.memoryBytes())).stream()
                        .toList());
    }

    private long cpuRequest() {
        long usual = percentile(90, Sample::cpuMillis);
        evidence.add("cpu request: 90% of the time it used at most " + usual + "m; plus 15%");
        return settled(
                Math.max(LEAST_CPU_MILLIS, roundedUp(usual * REQUEST_MARGIN, CPU_STEP_MILLIS)),
                latest.requests().cpuMillis());
    }

    /** Ten-second means hide the bursts that a limit cuts, so a limit is never lowered, and none is added. */
    private long cpuLimit(long request) {
        long limit = latest.limits().cpuMillis();
        if (limit == 0) {
            return 0;
        }
        List<Sample> underThisLimit = samples.stream()
                .filter(it -> it.series().limits().cpuMillis() == limit)
                .toList();
        long throttled =
                underThisLimit.isEmpty() ? 0 : Sample.merged(underThisLimit).throttledPercent();
        if (throttled < THROTTLED_PERCENT) {
            evidence.add("cpu limit: throttled in " + throttled + "% of its periods, so it stays"
                    + (request > limit ? " at the request" : ""));
            return Math.max(limit, request);
        }
        long peak = percentile(99, Sample::peakCpuMillis);
        evidence.add("cpu limit: throttled in " + throttled + "% of its periods at " + limit + "m, with peaks of "
                + peak + "m; throttling hides its real demand, so check again after the change");
        double wanted = Math.max(peak * CPU_LIMIT_MARGIN, limit * Math.max(1.25, 1 + throttled / 100.0));
        return Math.max(request, roundedUp(wanted, CPU_STEP_MILLIS));
    }

    private long memoryRequest() {
        long usual = percentile(95, Sample::memoryBytes);
        evidence.add("memory request: 95% of the time its working set was at most " + mebibytes(usual) + "; plus 15%");
        return settled(
                Math.max(LEAST_MEMORY_BYTES, roundedUp(usual * REQUEST_MARGIN, MI)),
                latest.requests().memoryBytes());
    }

    private long memoryLimit() {
        long limit = latest.limits().memoryBytes();
        long peak = percentile(100, Sample::memoryBytes);
        evidence.add("memory limit: its working set peaked at " + mebibytes(peak) + "; plus 30%");
        // Twice the least request leaves room for what starts and ends between two readings.
        long wanted = settled(Math.max(2 * LEAST_MEMORY_BYTES, roundedUp(peak * MEMORY_LIMIT_MARGIN, MI)), limit);
        long forHeap =
                latest.heap().map(heap -> HeapCheck.leastLimit(heap, limit)).orElse(0L);
        if (forHeap > wanted) {
            evidence.add("memory limit: no less than " + mebibytes(forHeap) + ", which its heap setting needs");
            return forHeap == limit ? limit : roundedUp((double) forHeap, MI);
        }
        return wanted;
    }

    /** A reading every ten seconds misses the peak that kills, but the limit that was hit is known to be too low. */
    private long highestLimitKilledAt() {
        long highest = 0;
        long kills = 0;
        for (History.Past replica : replicas) {
            for (Event kill : replica.kills()) {
                long limit = ownLimitHit(replica, kill);
                highest = Math.max(highest, limit);
                kills += limit > 0 ? kill.count() : 0;
            }
        }
        if (kills > 0) {
            evidence.add("memory: " + count(kills) + " at a limit of up to " + mebibytes(highest)
                    + "; the request is at least that, and the limit 1.5 times that");
        }
        return highest;
    }

    /** Zero unless the kill was at the container's own limit, or at a pod's that is no more than that. */
    private static long ownLimitHit(History.Past replica, Event kill) {
        long own = replica.samples().stream()
                .filter(sample -> sample.end() <= kill.last().wall().getEpochSecond())
                .reduce((earlier, later) -> later)
                .orElse(replica.samples().get(0))
                .series()
                .limits()
                .memoryBytes();
        return kill.kill()
                .flatMap(OomKill::boundary)
                .map(boundary -> switch (boundary.scope()) {
                    case CONTAINER -> boundary.limitBytes().orElse(own);
                    case POD -> boundary.limitBytes().orElse(own) <= own ? own : 0L;
                    case TIER, MACHINE -> 0L;
                })
                .orElse(own);
    }

    private void noteOtherKills() {
        long kills = replicas.stream()
                .flatMap(replica -> replica.kills().stream().filter(kill -> ownLimitHit(replica, kill) == 0))
                .mapToLong(Event::count)
                .sum();
        if (kills > 0) {
            evidence.add("memory: " + count(kills)
                    + " because the pod, a QoS cgroup or the machine ran out; a higher container limit"
                    + " would not help, but a request that covers its use makes it less likely to be killed");
        }
    }

    /** The value that is not exceeded for this share of the time. */
    private long percentile(int percent, ToLongFunction<Sample> figure) {
        long total = samples.stream().mapToLong(Sample::seconds).sum();
        long covered = 0;
        long value = 0;
        for (Sample sample :
                samples.stream().sorted(Comparator.comparingLong(figure)).toList()) {
            if (100 * covered < percent * total) {
                value = figure.applyAsLong(sample);
                covered += sample.seconds();
            }
        }
        return value;
    }

    private static long settled(long wanted, long present) {
        return Math.abs(wanted - present) <= CLOSE_ENOUGH * present ? present : wanted;
    }

    private static long roundedUp(double amount, long step) {
        // 100 * 1.15 must not round up on the error in 1.15.
        return (long) Math.ceil(amount / step - 1e-9) * step;
    }

    private static String count(long kills) {
        return kills + (kills == 1 ? " OOM kill" : " OOM kills");
    }

    static String mebibytes(long bytes) {
        return (bytes / MI + (bytes % MI == 0 ? 0 : 1)) + "Mi";
    }
}
