package io.cglet.agent.policy.storage;

import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceQuota;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What the claims that exist use of their namespaces' ResourceQuotas. */
public final class ClaimUsage {
    private static final Quantity ONE = Quantity.ofMillis(1000);
    private static final String COUNT = "persistentvolumeclaims";
    private static final String STORAGE = "requests.storage";
    private static final String OF_CLASS = ".storageclass.storage.k8s.io/";

    private final Map<NamespacedName, PersistentVolumeClaim> bound = new HashMap<>();
    private final Map<NamespacedName, PersistentVolumeClaim> counted = new HashMap<>();
    private final Map<String, Map<String, Quantity>> byNamespace = new HashMap<>();

    /** A claim that has been bound counts until it is deleted, with or without a manifest. */
    ClaimUsage(Collection<PersistentVolumeClaim> boundClaims) {
        for (PersistentVolumeClaim claim : boundClaims) {
            bound.put(claim.key(), claim);
            count(claim);
        }
    }

    public static ClaimUsage of(DeclaredStorage declared, Collection<PersistentVolumeClaim> bound) {
        ClaimUsage usage = new ClaimUsage(bound);
        declared.admitted().forEach(usage::count);
        return usage;
    }

    /** Under each name that any claim is charged to. */
    public Map<String, Quantity> of(ResourceQuota quota) {
        return covers(quota) ? byNamespace.getOrDefault(quota.key().namespace(), Map.of()) : Map.of();
    }

    /** The version of a claim that is counted. */
    Optional<PersistentVolumeClaim> find(NamespacedName key) {
        return Optional.ofNullable(counted.get(key));
    }

    /** In place of any earlier version. */
    void count(PersistentVolumeClaim claim) {
        Map<String, Quantity> used = byNamespace.computeIfAbsent(claim.key().namespace(), same -> new HashMap<>());
        increase(claim).forEach((name, amount) -> used.merge(name, amount, Quantity::plus));
        counted.put(claim.key(), claim);
    }

    /** Why a claim would pass the quota. Only what an edit raises is checked. */
    Optional<String> excess(PersistentVolumeClaim claim, ResourceQuota quota) {
        if (!covers(quota) || !quota.key().namespace().equals(claim.key().namespace())) {
            return Optional.empty();
        }
        Map<String, Quantity> increase = increase(claim);
        for (Map.Entry<String, Quantity> hard : quota.hard().entrySet()) {
            String name = hard.getKey();
            Quantity more = increase.getOrDefault(name, Quantity.ZERO);
            Quantity used = of(quota).getOrDefault(name, Quantity.ZERO);
            if (more.signum() > 0 && used.plus(more).compareTo(hard.getValue()) > 0) {
                return Optional.of("exceeded quota: " + quota.key().name() + ", requested: " + name + "=" + more
                        + ", used: " + name + "=" + used + ", limited: " + name + "=" + hard.getValue());
            }
        }
        return Optional.empty();
    }

    /** Every other scope is about pods, and no claim that cglet binds has a VolumeAttributesClass. */
    private static boolean covers(ResourceQuota quota) {
        return quota.scopes().stream()
                .allMatch(scope -> scope.key().equals("VolumeAttributesClass") && scope.isMetBy(Optional.empty()));
    }

    private Map<String, Quantity> increase(PersistentVolumeClaim claim) {
        Map<String, Quantity> increase = charge(claim);
        find(claim.key())
                .ifPresent(before -> charge(before)
                        .forEach((name, amount) -> increase.put(
                                name, increase.getOrDefault(name, Quantity.ZERO).minus(amount))));
        return increase;
    }

    private Map<String, Quantity> charge(PersistentVolumeClaim claim) {
        Quantity size = claim.size().isWhole()
                ? claim.size()
                : Quantity.ofBytes(claim.size().value());
        Map<String, Quantity> charge = new HashMap<>(Map.of(COUNT, ONE, "count/" + COUNT, ONE, STORAGE, size));
        // An edit of the class does not move the data.
        bound.getOrDefault(claim.key(), claim).storageClass().ifPresent(name -> {
            charge.put(name + OF_CLASS + COUNT, ONE);
            charge.put(name + OF_CLASS + STORAGE, size);
        });
        return charge;
    }
}
