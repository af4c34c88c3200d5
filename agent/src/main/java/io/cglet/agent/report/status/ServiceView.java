package io.cglet.agent.report.status;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.service.ServiceEndpoints;
import java.util.Optional;

/**
 * A Service as it is served now.
 *
 * @param served empty for one of which no version could be given its address and ports
 * @param problem why it is not served as its manifest asks
 */
public record ServiceView(Service service, Optional<ServiceEndpoints> served, Optional<StatusReason> problem) {
    /** The reason for a Service that has no traffic forwarded at all. */
    public static final String NOT_SERVED = "NotServed";
}
