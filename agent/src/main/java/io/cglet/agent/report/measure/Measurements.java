package io.cglet.agent.report.measure;

import io.cglet.agent.model.api.NamespacedName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleSupplier;

/**
 * The values of the {@link Measure}s. It keeps none until a port serves them. Each method takes a value for each of the
 * measure's labels, in their order. Thread-safe, and nothing blocks.
 */
public final class Measurements {
    /** One series. A histogram's value is the sum, and it has a count for each bucket alone, the infinite one last. */
    public record Sample(Measure measure, List<String> labels, double value, List<Long> buckets) {}

    private record Key(Measure measure, List<String> labels) {}

    private static final class Cell {
        final double[] bounds;
        final long[] buckets;
        double sum;

        Cell(Measure measure) {
            bounds = measure.type().bounds();
            buckets = new long[bounds.length == 0 ? 0 : bounds.length + 1];
        }
    }

    private final Map<Key, Cell> cells = new HashMap<>();
    private final Map<Key, DoubleSupplier> gauges = new HashMap<>();
    private volatile boolean kept;

    public void startKeeping() {
        kept = true;
    }

    public void count(Measure counter, String... labels) {
        add(counter, 1, labels);
    }

    /** A counter that first appears with its first occurrence shows no increase, so one that alerts use starts at zero. */
    public void startAtZero(Measure counter, String... labels) {
        add(counter, 0, labels);
    }

    public void observe(Measure histogram, Duration took, String... labels) {
        add(histogram, Math.max(0, took.toNanos() / 1e9), labels);
    }

    /** For work that began at this reading of {@link System#nanoTime}. The agent's clock has only milliseconds. */
    public void observeSince(Measure histogram, long startNanos, String... labels) {
        if (kept) {
            observe(histogram, Duration.ofNanos(System.nanoTime() - startNanos), labels);
        }
    }

    /** {@code value} is called for each scrape. */
    public synchronized void gauge(Measure gauge, DoubleSupplier value, String... labels) {
        if (kept) {
            gauges.put(new Key(gauge, List.of(labels)), value);
        }
    }

    private void add(Measure measure, double value, String... labels) {
        if (!kept) {
            return;
        }
        synchronized (this) {
            Cell cell = cells.computeIfAbsent(new Key(measure, List.of(labels)), key -> new Cell(measure));
            cell.sum += value;
            if (cell.buckets.length > 0) {
                int found = Arrays.binarySearch(cell.bounds, value);
                cell.buckets[found < 0 ? -found - 1 : found]++;
            }
        }
    }

    /** Drops the series of a pod that is gone, or of one of its containers. */
    public synchronized void forget(NamespacedName pod, Optional<String> container) {
        cells.keySet()
                .removeIf(key -> key.measure().isOfProbes()
                        && key.labels().subList(0, 2).equals(List.of(pod.namespace(), pod.name()))
                        && container.stream().allMatch(key.labels().get(2)::equals));
    }

    public synchronized List<Sample> samples() {
        List<Sample> samples = new ArrayList<>();
        cells.forEach((key, cell) -> samples.add(new Sample(
                key.measure(),
                key.labels(),
                cell.sum,
                Arrays.stream(cell.buckets).boxed().toList())));
        gauges.forEach(
                (key, value) -> samples.add(new Sample(key.measure(), key.labels(), value.getAsDouble(), List.of())));
        return samples;
    }
}
