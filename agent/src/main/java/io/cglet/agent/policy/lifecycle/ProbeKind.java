package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Probe;
import java.util.Optional;

/** The three probes of a container. */
public enum ProbeKind {
    STARTUP,
    LIVENESS,
    READINESS;

    public Optional<Probe> of(Container container) {
        return switch (this) {
            case STARTUP -> container.startupProbe();
            case LIVENESS -> container.livenessProbe();
            case READINESS -> container.readinessProbe();
        };
    }

    @Override
    public String toString() {
        return ApiNames.of(this);
    }
}
