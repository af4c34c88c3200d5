package io.cglet.agent.runtime.host;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.runtime.VolumeSupport;
import io.cglet.cgroupfs.linux.Identity;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The volumes and mounts that a pod from images can have, and a host pod cannot. */
final class MountSupport {
    /** The programs that start a container run among its mounts, some of them as root, and load from these. */
    private static final Set<String> SYSTEM_FOLDERS =
            Set.of("/bin", "/lib", "/lib64", "/proc", "/usr", "/usr/bin", "/usr/lib", "/usr/lib64");

    private MountSupport() {}

    static List<String> refusals(Pod pod, Identity agent) {
        List<String> refusals = new ArrayList<>();
        for (Volume volume : pod.mountedVolumes()) {
            if (volume.image().isPresent()) {
                refusals.add(VolumeSupport.field(volume) + ": the host runtime pulls no images; use a hostPath");
            } else if (!agent.isRoot() && volume.source() instanceof VolumeSource.EmptyDir dir && dir.isHugePages()) {
                refusals.add(VolumeSupport.field(volume) + ".medium: only an agent that is root can mount huge pages");
            } else if (!agent.isRoot()
                    && !volume.isOnDisk()
                    && volume.sizeLimit().isPresent()) {
                refusals.add(VolumeSupport.field(volume)
                        + ".sizeLimit: only an agent that is root can give a volume in memory a size; remove it, and"
                        + " the memory limit bounds the volume");
            }
        }
        return refusals;
    }

    static List<String> refusals(Pod pod, String path, Container container) {
        List<String> refusals = new ArrayList<>();
        for (int i = 0; i < container.volumeMounts().size(); i++) {
            VolumeMount mount = container.volumeMounts().get(i);
            String field = path + ".volumeMounts[" + i + "]";
            if (mount.propagation() == VolumeMount.Propagation.BIDIRECTIONAL) {
                refusals.add(field + ".mountPropagation: no mount of a host pod that has volumes reaches the machine;"
                        + " use HostToContainer, or a container without volumes");
            }
            if (mount.mountPath().indexOf('\0') >= 0) {
                refusals.add(field + ".mountPath: has a NUL character");
            } else if (pod.mountedVolumes().stream()
                    .anyMatch(volume -> volume.name().equals(mount.name()) && hidesSystem(mount, volume.source()))) {
                refusals.add(field + ".mountPath: a volume on " + mount.mountPath()
                        + " would replace the files that a host container is started with; mount it further down");
            }
        }
        return refusals;
    }

    private static boolean hidesSystem(VolumeMount mount, VolumeSource source) {
        String target = Path.of("/", mount.mountPath()).normalize().toString();
        // With an ld.so.preload of its own, a container could have root run its code.
        boolean ownsEtc = target.equals("/etc") && !(source instanceof VolumeSource.Projected);
        return target.equals("/")
                || (!(source instanceof VolumeSource.HostPath) && (SYSTEM_FOLDERS.contains(target) || ownsEtc));
    }
}
