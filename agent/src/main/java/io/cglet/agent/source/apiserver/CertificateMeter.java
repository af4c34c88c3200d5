package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Io;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Optional;

/** Measures the renewal of one certificate: how long the present one lasts, and how often a step has failed. */
record CertificateMeter(Measurements measurements, Measure ttl, Measure errors, Clock clock) {
    /** Takes a step, and returns its result. {@code current} is empty while there is no certificate to renew. */
    boolean around(Io.Supplier<Boolean> step, Io.Supplier<Optional<X509Certificate>> current) throws IOException {
        try {
            return step.get();
        } catch (IOException e) {
            measurements.count(errors);
            throw e;
        } finally {
            current.get().map(it -> Certificates.after(it, 1)).ifPresent(end -> {
                measurements.startAtZero(errors);
                measurements.gauge(ttl, () ->
                        (double) Duration.between(clock.now().wall(), end).toSeconds());
            });
        }
    }
}
