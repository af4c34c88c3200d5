package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.PersistentVolume;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.document.Field;
import java.util.List;

/** The API server's rules for claims and persistent volumes. */
final class StorageRules {
    private StorageRules() {}

    static void checkClaim(Field spec) {
        checkSizeAndModes(spec.get("resources", "requests", "storage"), spec.get("accessModes"));
        spec.get("selector", "matchExpressions").items().forEach(MetadataRules::expression);
    }

    static void checkVolume(Field spec) {
        checkSizeAndModes(spec.get("capacity", "storage"), spec.get("accessModes"));
        List<Field> sources = spec.entries().stream()
                .filter(it -> it.isMapping()
                        && !List.of("capacity", "claimRef", "nodeAffinity").contains(it.name()))
                .toList();
        if (sources.size() != 1) {
            spec.error("needs exactly one source", "give it local, hostPath or nfs");
        }
        for (Field path : List.of(spec.get("local", "path"), spec.get("hostPath", "path"), spec.get("nfs", "path"))) {
            Rules.noParentSteps(path);
            if (path.hasText() && !path.text().startsWith("/")) {
                path.error("must be an absolute path", "");
            }
        }
    }

    private static void checkSizeAndModes(Field size, Field modes) {
        if (size.quantityOrZero().signum() <= 0) {
            size.error(size.isPresent() ? "must be above 0" : "is required", "give a size such as 1Gi");
        }
        if (modes.items().isEmpty()) {
            modes.error("is required", "list ReadWriteOnce");
        } else if (modes.items().size() > 1 && modes.items().stream().anyMatch(mode -> mode.is("ReadWriteOncePod"))) {
            modes.error("cannot have ReadWriteOncePod beside another mode", "");
        }
    }

    static PersistentVolumeClaim claim(Field object, JsonNode json) {
        PersistentVolumeClaim claim = PersistentVolumeClaim.of(json);
        claim.refusal().ifPresent(why -> object.warn("no pod can start with this claim: " + why, ""));
        return claim;
    }

    static PersistentVolume volume(Field object, JsonNode json) {
        PersistentVolume volume = PersistentVolume.of(json);
        volume.refusal().ifPresent(why -> object.warn("no pod can start with this volume: " + why, ""));
        return volume;
    }
}
