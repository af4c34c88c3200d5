package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A pod's volumes and its containers' mounts. */
final class VolumeRules {
    private final Set<String> names;
    private final Set<String> claims;

    /** Checks the volumes. {@code claimed} are those that a StatefulSet's claim templates add. */
    VolumeRules(Field volumes, Set<String> claimed) {
        Map<String, Field> seen = new LinkedHashMap<>();
        claims = new HashSet<>(claimed);
        for (Field volume : volumes.items()) {
            Names.DNS_LABEL.check(volume.get("name"));
            Rules.unique(volume.get("name"), seen);
            sources(volume);
            if (volume.get("persistentVolumeClaim").isPresent()
                    || volume.get("ephemeral").isPresent()) {
                claims.add(volume.get("name").text());
            }
        }
        names = new LinkedHashSet<>(seen.keySet());
        names.addAll(claimed);
    }

    private static void sources(Field volume) {
        List<Field> sources = volume.entries().stream().filter(Field::isMapping).toList();
        if (sources.size() > 1) {
            sources.get(1).error("cannot be set together with " + sources.get(0).name(), "give each its own volume");
        }
        for (Field source : sources) {
            switch (source.name()) {
                case "hostPath" -> Rules.noParentSteps(source.get("path"));
                case "configMap" -> Rules.require(source.get("name"));
                case "secret" -> Rules.require(source.get("secretName"));
                case "ephemeral" -> claimTemplate(source.get("volumeClaimTemplate"));
                case "nfs" -> {
                    if (!source.get("path").text().startsWith("/")) {
                        source.get("path").error("must be an absolute path", "");
                    }
                }
                case "emptyDir" -> {
                    if (source.get("sizeLimit").quantityOrZero().signum() < 0) {
                        source.get("sizeLimit").error("is negative", "");
                    }
                }
                default -> {}
            }
            mode(source.get("defaultMode"));
            for (Field item : source.get("items").items()) {
                Rules.relativePath(item.get("path"));
                mode(item.get("mode"));
            }
        }
    }

    private static void claimTemplate(Field template) {
        if (template.isPresent()) {
            StorageRules.checkClaim(template.get("spec"));
        } else {
            template.error("is required", "");
        }
    }

    private static void mode(Field mode) {
        long bits = mode.integer().orElse(0);
        if (bits < 0 || bits > 0x1ff) {
            mode.error(
                    bits + " is not a file mode from 0 to 0777",
                    "write octal with a leading zero, such as 0644, or in JSON as decimal");
        }
    }

    void mounts(Field container) {
        Map<String, Field> paths = new HashMap<>();
        for (Field mount : container.get("volumeMounts").items()) {
            known(mount.get("name"));
            Rules.unique(mount.get("mountPath"), paths);
            Rules.relativePath(mount.get("subPath"));
            Rules.relativePath(mount.get("subPathExpr"));
            if (mount.get("subPath").hasText() && mount.get("subPathExpr").hasText()) {
                mount.get("subPathExpr").error("cannot be set together with subPath", "keep one of them");
            }
            if (mount.get("mountPropagation").is("Bidirectional")
                    && !container.get("securityContext", "privileged").isTrue()) {
                mount.get("mountPropagation").error("Bidirectional needs a privileged container", "");
            }
        }
        for (Field device : container.get("volumeDevices").items()) {
            known(device.get("name"));
            Rules.unique(device.get("devicePath"), paths);
            Rules.noParentSteps(device.get("devicePath"));
            if (names.contains(device.get("name").text())
                    && !claims.contains(device.get("name").text())) {
                device.get("name")
                        .error("only a claim can be a device", "use a persistentVolumeClaim or an ephemeral volume");
            }
        }
    }

    private void known(Field name) {
        if (name.hasText() && !names.contains(name.text())) {
            Optional<String> likely =
                    Names.DNS_LABEL.allows(name.text()) ? Spelling.closest(name.text(), names) : Optional.empty();
            name.error(
                    "there is no volume named \"" + name.text() + "\"",
                    likely.map(Spelling::didYouMean).orElse("add it under volumes"));
        }
    }
}
