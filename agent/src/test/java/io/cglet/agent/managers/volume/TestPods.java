package io.cglet.agent.managers.volume;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Pods with one container, {@code app}, as the volume manager gets them. */
final class TestPods {
    private TestPods() {}

    static ObjectNode yaml(String text) {
        return Io.get(() -> (ObjectNode) new YAMLMapper().readTree(text));
    }

    /** A PersistentVolume of the driver {@code folders.test}, named {@code pv-HANDLE}. */
    static Backing csi(String handle, String accessMode, String spec, String csi) {
        String volume =
                "{metadata: {name: pv-%s}, spec: {%s accessModes: [%s], csi: {%s driver: folders.test, volumeHandle: %1$s}}}";
        return Backing.of(yaml(volume.formatted(handle, spec, accessMode, csi)), "")
                .orElseThrow()
                .claimedWith(List.of(accessMode));
    }

    /** A cluster's, whose name is its UID. */
    static PodContext inCluster(String uid, String spec, Map<String, Backing> claims) {
        Grants grants = new Grants(Map.of(), claims, Map.of(), Optional.empty(), Optional.empty());
        return context(
                uid,
                "{metadata: {name: %s, uid: %1$s}, spec: {%s}}".formatted(uid, spec),
                new ConfigObjects(Map.of(), Map.of(), Map.of(uid, grants)),
                DeclaredStorage.NONE);
    }

    static PodContext alone(String uid, String name, String spec, DeclaredStorage storage) {
        return context(uid, "{metadata: {name: %s}, spec: {%s}}".formatted(name, spec), ConfigObjects.NONE, storage);
    }

    /** The inside of a spec with one volume, {@code v}. */
    static String mounting(String source) {
        return "volumes: [{name: v, %s}], containers: [{name: app, volumeMounts: [{name: v, mountPath: /v}]}]"
                .formatted(source);
    }

    static List<Path> hostPaths(VolumeManager volumes, PodContext pod) throws IOException {
        return volumes.open(pod, pod.pod().spec().container("app").orElseThrow(), Map.of()).stream()
                .flatMap(it -> it.hostPath().stream())
                .toList();
    }

    private static PodContext context(String uid, String pod, ConfigObjects objects, DeclaredStorage storage) {
        return new PodContext(
                uid,
                Pod.of(yaml(pod)),
                "",
                CgroupPath.of("/pod"),
                Limit.UNLIMITED,
                objects,
                storage,
                ServiceNames.NONE,
                ImageConfig.DEFAULTS.dns(),
                new NodeFacts("node", "127.0.0.1", Map.of()),
                false);
    }
}
