package io.cglet.agent.report.metrics;

import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;

/** Renders {@link Measurements}: those of probes for {@code /metrics/probes}, and the others for {@code /metrics}. */
final class MeasuredMetrics {
    private MeasuredMetrics() {}

    static Families addTo(Families families, Measurements measurements, boolean ofProbes) {
        for (Measurements.Sample sample : measurements.samples()) {
            Measure measure = sample.measure();
            if (measure.isOfProbes() != ofProbes) {
                continue;
            }
            Families.Series series = families.labelled();
            for (int i = 0; i < sample.labels().size(); i++) {
                series = series.with(measure.labels().get(i), sample.labels().get(i));
            }
            if (!sample.buckets().isEmpty()) {
                series.addHistogram(
                        measure.metric(), measure.type().bounds(), sample.buckets(), sample.value(), measure.help());
            } else if (measure.type() == Measure.Type.COUNTER
                    && !measure.metric().endsWith("_total")) {
                series.addUntyped(measure.metric(), (long) sample.value(), measure.help());
            } else {
                series.add(measure.metric(), sample.value(), measure.help());
            }
        }
        return families;
    }
}
