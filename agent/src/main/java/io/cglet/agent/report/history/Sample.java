package io.cglet.agent.report.history;

import java.util.List;

/**
 * What a container used in a stretch of time.
 *
 * @param end in seconds since the epoch
 * @param seconds how long it was measured; 0 if it did not run, and then only {@code restarts} means anything
 * @param cpuMillis the mean
 * @param peakCpuMillis the highest mean between two readings
 * @param memoryBytes the highest working set at a reading
 * @param periods the periods of its CPU quota in which it ran
 */
public record Sample(
        Series series,
        long end,
        long seconds,
        long cpuMillis,
        long peakCpuMillis,
        long memoryBytes,
        long periods,
        long throttledPeriods,
        long restarts) {

    public long start() {
        return end - seconds;
    }

    public boolean isMeasured() {
        return seconds > 0;
    }

    /** One sample for all of these, which are in order and at least one. */
    public static Sample merged(List<Sample> samples) {
        Sample last = samples.get(samples.size() - 1);
        long seconds = samples.stream().mapToLong(Sample::seconds).sum();
        long cpuTime =
                samples.stream().mapToLong(it -> it.cpuMillis * it.seconds).sum();
        return new Sample(
                last.series,
                last.end,
                seconds,
                Math.round((double) cpuTime / Math.max(1, seconds)),
                samples.stream().mapToLong(Sample::peakCpuMillis).max().orElseThrow(),
                samples.stream().mapToLong(Sample::memoryBytes).max().orElseThrow(),
                samples.stream().mapToLong(Sample::periods).sum(),
                samples.stream().mapToLong(Sample::throttledPeriods).sum(),
                samples.stream().mapToLong(Sample::restarts).sum());
    }

    /** Rounded up, so that any throttling shows. */
    public long throttledPercent() {
        return periods == 0 ? 0 : Math.min(100, (100 * throttledPeriods + periods - 1) / periods);
    }
}
