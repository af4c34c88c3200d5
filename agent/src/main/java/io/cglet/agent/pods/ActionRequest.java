package io.cglet.agent.pods;

import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.runtime.Run;
import java.time.Duration;
import java.util.Optional;

/**
 * One try of a probe or a hook.
 *
 * @param nodeAddress where else a pod that shares the machine's network may listen
 * @param probeTimeout empty for a hook, which has none
 */
public record ActionRequest(
        Action action, Container container, Run run, String nodeAddress, Optional<Duration> probeTimeout) {}
