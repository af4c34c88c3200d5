package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeMount;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A volume as one container is to see it.
 *
 * @param hostPath what to bind, with any sub-path resolved; empty for an image volume
 * @param subPath with its variables expanded
 */
public record ContainerMount(VolumeMount spec, Volume volume, Optional<Path> hostPath, String subPath) {
    public String containerPath() {
        return ("/" + spec.mountPath()).replaceFirst("^//", "/");
    }

    public boolean isReadOnly() {
        return spec.readOnly() || volume.isReadOnly();
    }
}
