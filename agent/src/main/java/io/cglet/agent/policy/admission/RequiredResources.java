package io.cglet.agent.policy.admission;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ResourceRequirements;
import java.util.Collection;
import java.util.Optional;

/** Finds requests and limits that a pod has to state and does not. */
final class RequiredResources {
    private RequiredResources() {}

    /** Takes names such as {@code limits.memory}. A figure for the whole pod stands for its containers'. */
    static Optional<String> among(Collection<String> required, PodSpec spec) {
        return spec.allContainers().stream()
                .flatMap(container -> required.stream()
                        .filter(name -> !states(spec.resources(), name) && !states(container.resources(), name))
                        .distinct()
                        .reduce((a, b) -> a + ", " + b)
                        .map(names -> "container " + container.name() + " must specify " + names)
                        .stream())
                .findFirst();
    }

    private static boolean states(ResourceRequirements resources, String name) {
        return (name.startsWith("limits.") ? resources.limits() : resources.requests())
                .containsKey(name.substring(name.indexOf('.') + 1));
    }
}
