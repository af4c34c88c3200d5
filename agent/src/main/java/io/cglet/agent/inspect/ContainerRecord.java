package io.cglet.agent.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.NamespacedName;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a container runtime has on disk about one container.
 *
 * @param resources the OCI {@code linux.resources} that the container was created with, if the runtime has a bundle
 */
record ContainerRecord(
        Optional<String> name,
        Optional<NamespacedName> pod,
        boolean sandbox,
        Optional<String> image,
        OptionalInt restarts,
        JsonNode resources) {}
