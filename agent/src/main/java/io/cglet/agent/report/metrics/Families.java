package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.time.Moment;
import io.prometheus.metrics.config.EscapingScheme;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot.UnknownDataPointSnapshot;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.DoubleStream;

/** Gathers the samples of one answer by metric, and writes them in Prometheus's text format. */
final class Families {
    static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    private static final String COUNTER_SUFFIX = "_total";

    private final Map<String, CounterSnapshot.Builder> counters = new HashMap<>();
    private final Map<String, GaugeSnapshot.Builder> gauges = new HashMap<>();
    private final Map<String, UnknownSnapshot.Builder> untyped = new HashMap<>();
    private final Map<String, HistogramSnapshot.Builder> histograms = new HashMap<>();
    private final List<MetricSnapshot> whole = new ArrayList<>();
    private final Set<Map.Entry<String, Labels>> seen = new HashSet<>();

    /** Adds samples that share labels and a time. A time of zero leaves the timestamp to the scraper. */
    final class Series {
        private final Labels labels;
        private final long epochMillis;

        private Series(Labels labels, long epochMillis) {
            this.labels = labels;
            this.epochMillis = epochMillis;
        }

        Series with(String... namesAndValues) {
            return new Series(labels.merge(Labels.of(namesAndValues)), epochMillis);
        }

        /** A counter if its name ends in {@code _total}, and else a gauge. */
        void add(String name, double value, String help) {
            if (isRepeat(name)) {
                return;
            }
            if (name.endsWith(COUNTER_SUFFIX)) {
                String base = name.substring(0, name.length() - COUNTER_SUFFIX.length());
                counters.computeIfAbsent(
                                base, key -> CounterSnapshot.builder().name(key).help(help))
                        .dataPoint(new CounterDataPointSnapshot(value, labels, null, 0, epochMillis));
            } else {
                gauges.computeIfAbsent(
                                name, key -> GaugeSnapshot.builder().name(key).help(help))
                        .dataPoint(new GaugeDataPointSnapshot(value, labels, null, epochMillis));
            }
        }

        /** Prometheus stores every sample as a double. */
        void add(String name, long value, String help) {
            add(name, (double) value, help);
        }

        void add(String name, Duration value, String help) {
            add(name, seconds(value), help);
        }

        void add(String name, Bytes value, String help) {
            add(name, value.value(), help);
        }

        /** For a counter that is known by a name without the suffix. */
        void addUntyped(String name, long value, String help) {
            if (!isRepeat(name)) {
                untyped.computeIfAbsent(
                                name, key -> UnknownSnapshot.builder().name(key).help(help))
                        .dataPoint(new UnknownDataPointSnapshot((double) value, labels, null, epochMillis));
            }
        }

        /** There is one more count than bounds, and each is of its own bucket alone. */
        void addHistogram(String name, double[] bounds, List<Long> counts, double sum, String help) {
            List<Double> all = DoubleStream.concat(DoubleStream.of(bounds), DoubleStream.of(Double.POSITIVE_INFINITY))
                    .boxed()
                    .toList();
            histograms
                    .computeIfAbsent(
                            name, key -> HistogramSnapshot.builder().name(key).help(help))
                    .dataPoint(HistogramSnapshot.HistogramDataPointSnapshot.builder()
                            .labels(labels)
                            .classicHistogramBuckets(ClassicHistogramBuckets.of(all, counts))
                            .sum(sum)
                            .build());
        }

        /** While a pod is replaced two have one name, and a repeated series would spoil the whole answer. */
        private boolean isRepeat(String name) {
            return !seen.add(Map.entry(name, labels));
        }
    }

    static double seconds(Duration duration) {
        return duration.toNanos() / 1e9;
    }

    Series labelled(String... namesAndValues) {
        return new Series(Labels.of(namesAndValues), 0);
    }

    Series at(Moment moment) {
        return new Series(Labels.EMPTY, moment.epochMillis());
    }

    void add(MetricSnapshot metric) {
        whole.add(metric);
    }

    byte[] toText() throws IOException {
        List<MetricSnapshot> all = new ArrayList<>(whole);
        counters.values().forEach(builder -> all.add(builder.build()));
        gauges.values().forEach(builder -> all.add(builder.build()));
        untyped.values().forEach(builder -> all.add(builder.build()));
        histograms.values().forEach(builder -> all.add(builder.build()));
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, new MetricSnapshots(all), EscapingScheme.UNDERSCORE_ESCAPING);
        return text.toByteArray();
    }
}
