package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.app.policies.PolicyService;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.report.status.ManifestDiff;
import io.cglet.agent.report.targets.PolicyJson;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.source.file.LocalSource;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/** Answers the control socket's requests about ResourcePolicies. An observer takes no other object. */
record PolicyRequests(PolicyService policies, LocalSource source, ManifestReader reader) {
    private static final String KIND = ResourcePolicy.KIND.toLowerCase(Locale.ROOT);

    static ArrayNode list(PolicyService policies, NamespacedName pattern) {
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (PolicyView view : policies.views()) {
            if (Requests.matches(pattern, view.policy().key())) {
                items.addObject()
                        .put("target", view.policy().target().toString())
                        .set("object", PolicyJson.of(view));
            }
        }
        return items;
    }

    static void awaitRestored(PolicyService policies, LocalSource.Deleted deleted) throws IOException {
        if (deleted.lines().stream().anyMatch(line -> line.startsWith(KIND + "/"))) {
            policies.awaitPass();
        }
    }

    static Refusal onlyObserves() {
        return Refusal.of(
                "this agent only observes a kubelet's pods, and takes only ResourcePolicies: use kubectl, or cglet's events, history, recommend, top or explain");
    }

    /** For an observer. */
    void answer(Operation operation, JsonNode request, ObjectNode answer) throws IOException {
        NamespacedName key = new NamespacedName(
                request.path("namespace").asText(), request.path("name").asText());
        switch (operation) {
            case POLICIES -> answer.set("items", list(policies, key));
            case APPLY -> {
                Manifests manifests = read(request);
                source.apply(manifests).forEach(answer.putArray("lines")::add);
                manifests
                        .problems()
                        .forEach(problem -> answer.withArrayProperty("warnings").add(problem.toString()));
            }
            case DIFF -> {
                Policies inForce = new Policies(policies.views().stream()
                        .<Policy>map(PolicyView::policy)
                        .toList());
                ManifestDiff.of(read(request), List.of(), ConfigObjects.NONE, inForce, (before, after) -> false)
                        .forEach(answer.putArray("lines")::add);
            }
            case DELETE -> delete(key, request).lines().forEach(answer.putArray("lines")::add);
            default -> throw onlyObserves();
        }
    }

    private LocalSource.Deleted delete(NamespacedName key, JsonNode request) throws IOException {
        String kind = request.path("kind").asText();
        if (!request.has("files") && !kind.equals(KIND) && !kind.equals(LocalSource.MANIFEST_KIND)) {
            throw onlyObserves();
        }
        LocalSource.Deleted deleted = request.has("files") ? source.delete(read(request)) : source.delete(kind, key);
        if (request.path("wait").asBoolean()) {
            awaitRestored(policies, deleted);
        }
        return deleted;
    }

    private Manifests read(JsonNode request) throws IOException {
        Manifests manifests = UploadedManifests.read(reader, request);
        if (!manifests.workloads().isEmpty()
                || !manifests.configMaps().isEmpty()
                || !manifests.secrets().isEmpty()
                || !manifests.policies().stream().allMatch(ResourcePolicy.class::isInstance)) {
            throw onlyObserves();
        }
        return manifests;
    }
}
