package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.List;
import java.util.stream.Stream;

/** A ResourcePolicy is cglet's own kind, so what cglet cannot honour in one is an error. */
final class ResourcePolicyRules {
    private static final List<String> RESOURCES = List.of(ResourceRequirements.CPU, ResourceRequirements.MEMORY);
    private static final List<String> UNITS_WITHOUT_PROCESSES =
            List.of(".timer", ".target", ".path", ".device", ".automount");

    private ResourcePolicyRules() {}

    static void check(Field object) {
        Field target = object.get("spec", "target");
        Field resources = object.get("spec", "resources");
        Field annotations = object.get("metadata", "annotations");
        if (target.isMapping()) {
            Rules.exactlyOne(target, "unit", "container", "pods");
        }
        checkUnit(target.get("unit"));
        checkGlob(target.get("container"), "[-\\w.*?]{1,253}", "a container's name", "ci-*");
        checkGlob(target.get("pods", "namespace"), "[-a-z0-9*?]{0,63}", "a namespace", "shop");
        MetadataRules.labels(target.get("pods", "matchLabels"));
        target.get("pods", "matchExpressions").items().forEach(MetadataRules::expression);
        checkResources(resources);
        checkAnnotations(object, annotations, target);
        boolean limitsCpu = resources
                        .get("limits", ResourceRequirements.CPU)
                        .quantityOrZero()
                        .signum()
                > 0;
        if (!limitsCpu && !target.get("pods").isPresent()) {
            // The kernel would refuse the owner a quota below the burst.
            Rules.forbid(
                    annotations.get(PodAnnotations.CPU_BURST),
                    "is a share of the policy's CPU limit, and it has none",
                    "set spec.resources.limits.cpu");
        }
        if (PodAnnotations.KEYS.stream().noneMatch(key -> annotations.get(key).exists())
                && Stream.of("requests", "limits")
                        .flatMap(side -> resources.get(side).entries().stream())
                        .noneMatch(amount -> amount.quantityOrZero().signum() != 0)) {
            object.get("spec")
                    .warn(
                            "this policy sets nothing",
                            "give it resources, or an annotation such as " + PodAnnotations.PIDS);
        }
    }

    private static void checkUnit(Field unit) {
        String name = unit.text();
        if (name.equals("init.scope") || name.equals("-.slice")) {
            unit.error(name + " holds PID 1, which cannot be a target", "name the units to be limited");
        } else if (name.matches("cglet(\\.service|\\.slice|-pods\\.scope|-pods\\.slice)?")) {
            unit.error(
                    "cglet itself cannot be a target",
                    "limit its pods in their manifests, and the agent with: systemctl edit cglet");
        } else if (UNITS_WITHOUT_PROCESSES.stream().anyMatch(name::endsWith)) {
            unit.error(name + " has no processes of its own", "name the service that it starts");
        }
        checkGlob(unit, "[-\\w:.\\\\@*?]{1,255}", "a unit's name", "postgresql*.service");
    }

    private static void checkGlob(Field field, String form, String what, String example) {
        if (field.isPresent() && !field.text().matches(form)) {
            field.error(
                    "\"" + field.text() + "\" is not " + what,
                    "write one such as \"" + example + "\"; the wildcards are * and ?");
        }
    }

    private static void checkResources(Field resources) {
        for (String side : List.of("requests", "limits")) {
            for (Field amount : resources.get(side).entries()) {
                if (!RESOURCES.contains(amount.name())) {
                    amount.error("cglet cannot set this with a policy", Spelling.suggest(amount.name(), RESOURCES));
                }
            }
        }
        ResourceRules.container(resources);
    }

    private static void checkAnnotations(Field object, Field annotations, Field target) {
        requireLimit(object, AdjustmentAnnotations.STARTUP_CPU, ResourceRequirements.CPU);
        requireLimit(object, AdjustmentAnnotations.MEMORY_CEILING, ResourceRequirements.MEMORY);
        Rules.forbid(annotations.get(PodAnnotations.BACKOFF), "cglet does not restart a policy's targets", "remove it");
        if (!target.get("container").isPresent()) {
            Rules.forbid(
                    annotations.get(PodAnnotations.OOM_KILL),
                    "the owner of these targets decides what an OOM kill takes",
                    target.get("unit").isPresent()
                            ? "set OOMPolicy= in the unit"
                            : "set singleProcessOOMKill for the kubelet");
        }
        MetadataRules.podAnnotations(object.get("metadata"));
    }

    private static void requireLimit(Field object, String annotation, String resource) {
        if (object.get("spec", "resources", "limits", resource).quantityOrZero().signum() <= 0) {
            Rules.forbid(
                    object.get("metadata", "annotations", annotation),
                    "raises the policy's " + resource + " limit, and it has none",
                    "set spec.resources.limits." + resource);
        }
    }
}
