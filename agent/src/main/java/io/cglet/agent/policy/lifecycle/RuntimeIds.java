package io.cglet.agent.policy.lifecycle;

import java.util.Optional;

/**
 * What a runtime for images calls one run of a container.
 *
 * @param container such as {@code containerd://1f3c...}
 * @param cgroupName of the leaf, in the pod's cgroup
 * @param imageName as the manifest had it at the start. The first release did not store it
 */
public record RuntimeIds(int attempt, String container, String image, String cgroupName, Optional<String> imageName) {
    /** As the runtime's calls take it. */
    public String bareId() {
        return container.substring(container.lastIndexOf('/') + 1);
    }
}
