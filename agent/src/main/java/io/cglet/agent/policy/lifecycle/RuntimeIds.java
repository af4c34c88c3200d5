package io.cglet.agent.policy.lifecycle;

import java.util.List;
import java.util.Optional;

/**
 * What a runtime for images calls one run of a container.
 *
 * @param container such as {@code containerd://1f3c...}
 * @param cgroupName of the leaf, in the pod's cgroup
 * @param imageName as the manifest had it at the start. The first release did not store it
 */
public record RuntimeIds(
        int attempt,
        String container,
        String image,
        String cgroupName,
        Optional<String> imageName,
        Optional<Facts> facts) {
    /** For the container's status. Runtimes from containerd 2 on tell the user, once the container has been created. */
    public record Facts(Optional<User> user, boolean recursiveReadOnlyMounts) {}

    public record User(long uid, long gid, List<Long> supplementalGroups) {}

    public RuntimeIds(int attempt, String container, String image, String cgroupName, Optional<String> imageName) {
        this(attempt, container, image, cgroupName, imageName, Optional.empty());
    }

    public RuntimeIds with(Facts known) {
        return new RuntimeIds(attempt, container, image, cgroupName, imageName, Optional.of(known));
    }

    public RuntimeIds runningAs(User user) {
        return with(new Facts(
                Optional.of(user), facts.filter(Facts::recursiveReadOnlyMounts).isPresent()));
    }

    /** As the runtime's calls take it. */
    public String bareId() {
        return container.substring(container.lastIndexOf('/') + 1);
    }
}
