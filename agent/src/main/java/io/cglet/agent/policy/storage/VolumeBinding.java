package io.cglet.agent.policy.storage;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.PersistentVolume;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Quantity;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Chooses what a claim gets: a declared volume, or a folder of its own. */
public final class VolumeBinding {
    private VolumeBinding() {}

    /**
     * The smallest volume that fits, or empty for a folder of its own. A claim whose class some volume has waits for one,
     * since a folder would put its data on the wrong disk.
     *
     * @param taken the names of the volumes that other claims have
     * @throws Refusal if it has to wait
     */
    public static Optional<PersistentVolume> choose(
            PersistentVolumeClaim claim, DeclaredStorage declared, Set<String> taken) throws Refusal {
        List<PersistentVolume> volumes = declared.volumes();
        String name = "the claim \"" + claim.key().name() + "\"";
        if (declared.forbidden().containsKey(claim.key())) {
            throw Refusal.of(name + " is forbidden: " + declared.forbidden().get(claim.key()));
        }
        if (claim.refusal().isPresent()) {
            throw Refusal.of(name + " has " + claim.refusal().get());
        }
        Optional<PersistentVolume> chosen = volumes.stream()
                .filter(volume -> !taken.contains(volume.key().name()) && fits(claim, volume))
                .min(Comparator.comparing((PersistentVolume volume) ->
                                volume.reservedFor().isEmpty())
                        .thenComparing(volume -> volume.refusal().isPresent())
                        .thenComparing(volume -> Quantity.parse(volume.capacity())));
        Optional<String> refusal = chosen.flatMap(volume ->
                volume.refusal().map(why -> "the volume \"" + volume.key().name() + "\" has " + why));
        if (refusal.isPresent()) {
            throw Refusal.of(refusal.get());
        }
        boolean needsVolume = claim.block()
                || claim.volumeName().isPresent()
                || claim.selector().isPresent()
                || claim.storageClass()
                        .filter(it -> it.isEmpty()
                                || volumes.stream()
                                        .anyMatch(
                                                volume -> volume.storageClass().equals(it)))
                        .isPresent();
        if (chosen.isEmpty() && needsVolume) {
            throw Refusal.of(
                    name
                            + " is not bound: no free PersistentVolume has its volumeName, storageClassName, labels, size, volumeMode and access modes");
        }
        if (chosen.isEmpty() && claim.storageClass().isPresent() && !declared.complete()) {
            throw Refusal.of(
                    name + " is not bound: a manifest that cannot be read may have a PersistentVolume of its class");
        }
        return chosen;
    }

    private static boolean fits(PersistentVolumeClaim claim, PersistentVolume volume) {
        boolean named = claim.volumeName().isPresent() || volume.reservedFor().isPresent();
        return claim.volumeName()
                        .orElse(volume.key().name())
                        .equals(volume.key().name())
                && volume.reservedFor().orElse(claim.key()).equals(claim.key())
                && (named
                        || (claim.storageClass().orElse("").equals(volume.storageClass())
                                && claim.selector().stream().allMatch(it -> it.matches(volume.labels()))))
                && claim.block() == volume.folder().block()
                && volume.accessModes().containsAll(claim.accessModes())
                && Quantity.parse(volume.capacity()).compareTo(claim.size()) >= 0;
    }
}
