package io.cglet.agent.policy.resources;

import io.cglet.agent.model.api.ApiNames;

/** Of one device, in Kubernetes' words. */
public enum DeviceHealth {
    HEALTHY,
    UNHEALTHY,
    UNKNOWN;

    @Override
    public String toString() {
        return ApiNames.of(this);
    }
}
