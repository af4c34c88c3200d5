package io.cglet.agent.inspect;

import io.cglet.agent.model.api.NamespacedName;
import java.util.Optional;
import java.util.OptionalInt;

/** What a container runtime has on disk about one container. */
record ContainerRecord(
        Optional<String> name,
        Optional<NamespacedName> pod,
        boolean sandbox,
        Optional<String> image,
        OptionalInt restarts) {}
