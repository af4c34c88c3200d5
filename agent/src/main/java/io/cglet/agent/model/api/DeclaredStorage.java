package io.cglet.agent.model.api;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The claims and the volumes that a source has now. A claim that has been used outlives its place here.
 *
 * @param complete whether all of the source could be read
 */
public record DeclaredStorage(
        Map<NamespacedName, PersistentVolumeClaim> claims, List<PersistentVolume> volumes, boolean complete) {
    public static final DeclaredStorage NONE = new DeclaredStorage(Map.of(), List.of(), true);

    /** As in Kubernetes, a claim that exists already is used in place of a template's. */
    public static DeclaredStorage of(List<Workload> workloads, Policies policies, boolean complete) {
        Map<NamespacedName, PersistentVolumeClaim> claims = new TreeMap<>();
        Stream.concat(
                        policies.of(PersistentVolumeClaim.class),
                        workloads.stream().flatMap(it -> it.claims().stream()))
                .forEach(claim -> claims.putIfAbsent(claim.key(), claim));
        return new DeclaredStorage(
                Collections.unmodifiableMap(claims),
                policies.of(PersistentVolume.class).toList(),
                complete);
    }
}
