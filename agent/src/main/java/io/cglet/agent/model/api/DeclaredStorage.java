package io.cglet.agent.model.api;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The claims and the volumes that a source has now. A claim that has been used outlives its place here.
 *
 * @param claims in the order in which they are to be admitted
 * @param forbidden why, for each of those claims that a quota or a LimitRange keeps from being created
 * @param complete whether all of the source could be read
 */
public record DeclaredStorage(
        Map<NamespacedName, PersistentVolumeClaim> claims,
        Map<NamespacedName, String> forbidden,
        List<PersistentVolume> volumes,
        boolean complete) {
    public static final DeclaredStorage NONE = new DeclaredStorage(Map.of(), Map.of(), List.of(), true);

    /** As in Kubernetes, a claim that exists already is used in place of a template's. */
    public static DeclaredStorage of(List<Workload> workloads, Policies policies, boolean complete) {
        Map<NamespacedName, PersistentVolumeClaim> claims = new LinkedHashMap<>();
        Stream.concat(
                        policies.of(PersistentVolumeClaim.class),
                        workloads.stream().flatMap(it -> it.claims().stream()))
                .forEach(claim -> claims.putIfAbsent(claim.key(), claim));
        return new DeclaredStorage(
                Collections.unmodifiableMap(claims),
                Map.of(),
                policies.of(PersistentVolume.class).toList(),
                complete);
    }

    public Stream<PersistentVolumeClaim> admitted() {
        return claims.values().stream().filter(claim -> !forbidden.containsKey(claim.key()));
    }

    public Optional<PersistentVolumeClaim> admitted(NamespacedName key) {
        return Optional.ofNullable(claims.get(key)).filter(claim -> !forbidden.containsKey(key));
    }

    /** With one more claim, which comes last. */
    public DeclaredStorage with(PersistentVolumeClaim claim) {
        Map<NamespacedName, PersistentVolumeClaim> more = new LinkedHashMap<>(claims);
        more.put(claim.key(), claim);
        return new DeclaredStorage(more, forbidden, volumes, complete);
    }

    public DeclaredStorage incomplete() {
        return new DeclaredStorage(claims, forbidden, volumes, false);
    }

    /** As this node may use it. */
    public DeclaredStorage onNode(String nodeName, Map<String, String> labels) {
        return new DeclaredStorage(
                claims,
                forbidden,
                volumes.stream().map(it -> it.onNode(nodeName, labels)).toList(),
                complete);
    }
}
