package io.cglet.agent.runtime;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What managers add to a container, beyond its spec and the folders of its volumes.
 *
 * @param env variables, which the container's own override
 * @param cdiDevices names of the Container Device Interface, such as {@code nvidia.com/gpu=0}
 */
public record ContainerEdits(
        Map<String, String> env,
        List<Mount> mounts,
        List<Device> devices,
        List<String> cdiDevices,
        Map<String, String> annotations) {
    public static final ContainerEdits NONE = new ContainerEdits(Map.of(), List.of(), List.of(), List.of(), Map.of());

    public record Mount(String hostPath, String containerPath, boolean readOnly) {}

    /** Its permissions are some of {@code r}, {@code w} and {@code m}, as for the devices cgroup. */
    public record Device(String hostPath, String containerPath, String permissions) {}

    /** Where both have the same name or path, this one's stays, as the first plugin's does in a kubelet. */
    public ContainerEdits and(ContainerEdits other) {
        return new ContainerEdits(
                merged(env, other.env),
                merged(mounts, other.mounts, Mount::containerPath),
                merged(devices, other.devices, Device::containerPath),
                merged(cdiDevices, other.cdiDevices, name -> name),
                merged(annotations, other.annotations));
    }

    private static Map<String, String> merged(Map<String, String> first, Map<String, String> second) {
        Map<String, String> all = new LinkedHashMap<>(first);
        second.forEach(all::putIfAbsent);
        return all;
    }

    private static <T> List<T> merged(List<T> first, List<T> second, Function<T, String> key) {
        Map<String, T> all = new LinkedHashMap<>();
        Stream.concat(first.stream(), second.stream()).forEach(it -> all.putIfAbsent(key.apply(it), it));
        return List.copyOf(all.values());
    }
}
