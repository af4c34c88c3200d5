package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Modes;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.policy.environment.Expansion;
import io.cglet.agent.runtime.ContainerMount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Works out what one container mounts, from its pod's volumes as they are set up, by name. */
record MountResolver(Map<String, Path> volumes, SubPathMounts subPaths, Container container, Map<String, String> env) {
    private static final Pattern VARIABLE = Pattern.compile("(?<!\\$)\\$\\(([^)]*)\\)");

    List<ContainerMount> resolve(Pod pod) throws IOException {
        subPaths.release(container.name());
        List<Volume> usable = pod.mountedVolumes();
        List<ContainerMount> mounts = new ArrayList<>();
        for (VolumeMount mount : container.volumeMounts()) {
            for (Volume volume : usable) {
                if (volume.name().equals(mount.name())) {
                    mounts.add(resolve(mount, volume, mounts.size()));
                }
            }
        }
        for (ContainerMount outer : mounts) {
            if (outer.volume().source() instanceof VolumeSource.Projected
                    && outer.subPath().isEmpty()) {
                for (ContainerMount inner : mounts) {
                    makeMountPoint(outer, inner);
                }
            }
        }
        return mounts;
    }

    private ContainerMount resolve(VolumeMount mount, Volume volume, int index) throws IOException {
        String subPath = subPath(mount);
        if (volume.image().isPresent()) {
            return new ContainerMount(mount, volume, Optional.empty(), subPath);
        }
        Path whole = volumes.get(volume.name());
        if (whole == null) {
            throw new IOException("the volume \"" + volume.name() + "\" is not set up yet");
        }
        return new ContainerMount(
                mount,
                volume,
                Optional.of(subPath.isEmpty() ? whole : subPaths.expose(whole, subPath, container.name(), index)),
                subPath);
    }

    private String subPath(VolumeMount mount) throws IOException {
        for (MatchResult reference :
                VARIABLE.matcher(mount.subPathExpr()).results().toList()) {
            if (env.getOrDefault(reference.group(1), "").isEmpty()) {
                throw new IOException("subPathExpr needs the variable " + reference.group(1) + ", which has no value");
            }
        }
        return mount.subPathExpr().isEmpty() ? mount.subPath() : Expansion.expand(mount.subPathExpr(), env);
    }

    /** A runtime cannot make one inside a volume that it has mounted read-only. */
    private static void makeMountPoint(ContainerMount outer, ContainerMount inner) throws IOException {
        Path top = Path.of(outer.containerPath()).normalize();
        Path place = Path.of(inner.containerPath()).normalize();
        if (!place.startsWith(top)) {
            return;
        }
        Path point = outer.hostPath().orElseThrow();
        for (Path name : top.relativize(place)) {
            point = point.resolve(name);
            boolean isFile = point.endsWith(top.relativize(place))
                    && inner.hostPath().filter(it -> !Files.isDirectory(it)).isPresent();
            if (Files.notExists(point)) {
                Modes.set(isFile ? Files.createFile(point) : Files.createDirectory(point), 0755);
            }
        }
    }
}
