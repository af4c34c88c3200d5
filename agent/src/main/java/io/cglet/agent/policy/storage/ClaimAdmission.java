package io.cglet.agent.policy.storage;

import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.LimitRange;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.ResourceQuota;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Holds new and edited claims to LimitRanges and ResourceQuotas, as an API server does. A claim that exists is never
 * taken away, and one whose edit is refused stays as it was.
 *
 * @param refusals why, for each claim or edit that is refused
 */
public record ClaimAdmission(DeclaredStorage storage, Map<NamespacedName, String> refusals) {
    /**
     * The claims that come first get the room.
     *
     * @param before the last result, whose claims keep their place
     * @param bound the claims that have been used
     */
    public static ClaimAdmission of(
            DeclaredStorage wanted,
            Policies policies,
            DeclaredStorage before,
            Collection<PersistentVolumeClaim> bound) {
        ClaimUsage usage = new ClaimUsage(bound);
        before.admitted().filter(it -> wanted.claims().containsKey(it.key())).forEach(usage::count);
        List<ResourceQuota> quotas = policies.quotas();
        Map<String, List<LimitRange>> ranges = new HashMap<>();
        Map<NamespacedName, PersistentVolumeClaim> claims = new LinkedHashMap<>(wanted.claims());
        Map<NamespacedName, String> refusals = new LinkedHashMap<>();
        Map<NamespacedName, String> forbidden = new HashMap<>();
        for (PersistentVolumeClaim claim : loweredFirst(wanted, usage)) {
            Optional<PersistentVolumeClaim> existing = usage.find(claim.key());
            boolean keepsItsSize =
                    existing.filter(it -> it.size().equals(claim.size())).isPresent();
            Optional<String> refusal = ranges.computeIfAbsent(claim.key().namespace(), policies::limitRanges).stream()
                    .filter(any -> !keepsItsSize)
                    .flatMap(range -> range.violationBy(claim).stream())
                    .findFirst()
                    .or(() -> quotas.stream()
                            .flatMap(quota -> usage.excess(claim, quota).stream())
                            .findFirst());
            if (refusal.isEmpty()) {
                usage.count(claim);
            } else {
                refusals.put(claim.key(), refusal.get());
                existing.ifPresentOrElse(
                        kept -> claims.put(claim.key(), kept), () -> forbidden.put(claim.key(), refusal.get()));
            }
        }
        return new ClaimAdmission(
                new DeclaredStorage(
                        Collections.unmodifiableMap(claims),
                        Map.copyOf(forbidden),
                        wanted.volumes(),
                        wanted.complete()),
                refusals);
    }

    /** What one claim gives up is there for another in the same change. */
    private static List<PersistentVolumeClaim> loweredFirst(DeclaredStorage wanted, ClaimUsage usage) {
        return wanted.claims().values().stream()
                .sorted(Comparator.comparing(claim -> usage.find(claim.key())
                        .filter(it -> claim.size().compareTo(it.size()) < 0)
                        .isEmpty()))
                .toList();
    }
}
