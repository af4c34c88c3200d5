package io.cglet.agent.runtime;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSelector;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.model.api.Volume;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/** What cglet cannot do for a pod, whichever runtime it gets. Each runtime's check adds its own findings to these. */
public final class PodSupport {
    private static final String NO_DRA =
            "only a cluster's scheduler allocates a ResourceClaim; ask a device plugin with resources.limits";
    private static final String NO_TOKEN = "only a cluster issues a token";

    private final Pod pod;
    private final JsonNode spec;
    private final Set<String> refusals = new LinkedHashSet<>();
    private final List<String> notices = new ArrayList<>();

    public PodSupport(Pod pod) {
        this.pod = pod;
        this.spec = pod.document().path("spec");
        checkPod();
        if (pod.clusterUid().isEmpty()) {
            checkWithoutControlPlane();
        }
        refusals.addAll(VolumeSupport.refusals(pod));
        forEachContainer(this::checkContainer);
    }

    public JsonNode spec() {
        return spec;
    }

    /** With the path and the document of each. */
    public void forEachContainer(BiConsumer<String, JsonNode> check) {
        for (String list : List.of("initContainers", "containers")) {
            for (int i = 0; i < spec.path(list).size(); i++) {
                check.accept("spec." + list + "[" + i + "]", spec.path(list).path(i));
            }
        }
    }

    public void refuse(String field, String cause) {
        refusals.add(field + ": " + cause);
    }

    /** Each names its field and cause. */
    public void refuseAll(List<String> more) {
        refusals.addAll(more);
    }

    public void notice(String field, String cause) {
        notices.add(field + " (" + cause + ")");
    }

    public Support result() {
        return new Support(List.copyOf(refusals), List.copyOf(notices));
    }

    private void checkPod() {
        if (spec.at("/os/name").asText().equals("windows")) {
            refuse("spec.os.name", "this is a Linux machine");
        }
    }

    private void checkContainer(String path, JsonNode container) {
        if (pod.clusterUid().isEmpty() && !container.at("/resources/claims").isEmpty()) {
            refuse(path + ".resources.claims", NO_DRA);
        }
        refusals.addAll(VolumeSupport.refusals(pod, path, container));
    }

    private void checkWithoutControlPlane() {
        if (!spec.path("resourceClaims").isEmpty()) {
            refuse("spec.resourceClaims", NO_DRA);
        }
        checkNamespaceSelectors("podAffinity", pod.spec().scheduling().podAffinity());
        checkNamespaceSelectors("podAntiAffinity", pod.spec().scheduling().podAntiAffinity());
        if (spec.has("schedulingGroup")) {
            refuse("spec.schedulingGroup", "cglet reads no PodGroups, so it cannot start a group's pods all or none");
        }
        if (!spec.path("schedulerName").asText().equals("default-scheduler")) {
            notice("spec.schedulerName", "there is one node to choose from");
        }
        if (pod.spec().priorityClassName().isPresent() && pod.spec().priority() == 0 && !spec.has("priority")) {
            notice("spec.priorityClassName", "there is no such PriorityClass");
        }
        if (spec.path("automountServiceAccountToken").asBoolean()) {
            notice("spec.automountServiceAccountToken", NO_TOKEN);
        } else if (!spec.has("automountServiceAccountToken")
                && !pod.spec().serviceAccountName().orElse("default").equals("default")) {
            notice("spec.serviceAccountName", NO_TOKEN);
        }
        pod.spec().volumes().stream()
                .filter(Volume::isApiAccess)
                .forEach(it -> notice(VolumeSupport.field(it), NO_TOKEN));
    }

    private void checkNamespaceSelectors(String field, List<Scheduling.PodAffinityTerm> terms) {
        terms.stream()
                .flatMap(term -> term.pods().namespaceSelector().stream())
                .flatMap(selector -> selector.requirements().stream())
                .filter(it -> !it.key().equals(PodSelector.NAMESPACE_NAME))
                .forEach(it -> refuse(
                        "spec.affinity." + field,
                        "its namespaceSelector needs the label " + it.key()
                                + ", and cglet reads no Namespace objects; list the namespaces instead"));
    }
}
