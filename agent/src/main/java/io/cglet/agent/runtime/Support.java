package io.cglet.agent.runtime;

import java.util.List;

/**
 * What a runtime cannot do of what a pod asks.
 *
 * @param refusals limits and confinement that it cannot apply, each naming field and cause; the pod must not start
 * @param ignored the paths of other fields that will have no effect
 */
public record Support(List<String> refusals, List<String> ignored) {}
