package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Interner.Interned;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A core/v1 Pod: its whole document with the API server's defaults, and a typed view of the fields that cglet acts on. */
public final class Pod {
    // Each replica is stored whole. Without these, a restart would need many times the heap that the first start did.
    private static final Interner<PodSpec> SPECS = new Interner<>(PodSpec::of);
    private static final Interner<Map<String, String>> TEXT_MAPS = new Interner<>(JsonFields::textMap);

    private final ObjectNode document;
    private final ObjectMeta metadata;
    private final Template template;

    /** What replicas have in common. */
    private record Template(
            Interned<PodSpec> spec, Interned<Map<String, String>> labels, Interned<Map<String, String>> annotations) {}

    private Pod(ObjectNode document, Template template) {
        this.document = document;
        this.metadata = ObjectMeta.of(
                document.path("metadata"),
                template.labels().view(),
                template.annotations().view());
        this.template = template;
    }

    /**
     * Applies the defaults to a copy of a document that was validated before. Unknown fields are kept.
     *
     * @throws IllegalArgumentException if a field that cglet acts on holds a value that it cannot represent
     */
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static Pod of(ObjectNode document) {
        ObjectNode defaulted = PodDefaults.appliedTo(document);
        ObjectNode metadata = defaulted.withObjectProperty("metadata");
        return new Pod(
                defaulted,
                new Template(
                        intern(defaulted, "spec", SPECS),
                        intern(metadata, "labels", TEXT_MAPS),
                        intern(metadata, "annotations", TEXT_MAPS)));
    }

    private static <T> Interned<T> intern(ObjectNode parent, String field, Interner<T> interner) {
        Interned<T> interned = interner.intern(parent.path(field));
        if (parent.has(field)) {
            parent.set(field, interned.json());
        }
        return interned;
    }

    /** The same pod under another name. It shares the spec, so a replica costs little. */
    public Pod withName(String name) {
        ObjectNode renamed = document.objectNode().setAll(document);
        ObjectNode meta = renamed.putObject("metadata");
        meta.setAll(document.withObjectProperty("metadata"));
        meta.put("name", name);
        return new Pod(renamed, template);
    }

    /** A copy of the defaulted document, which the caller may change. */
    @JsonValue
    public ObjectNode document() {
        return document.deepCopy();
    }

    /** The UID that a cluster gave it. A pod from a file has none in its document. */
    public Optional<String> clusterUid() {
        return JsonFields.text(document.path("metadata"), "uid");
    }

    /** As with the kubelet, those that no container mounts are not set up. Nor is a token without a cluster. */
    public List<Volume> mountedVolumes() {
        return spec().volumes().stream()
                .filter(volume -> clusterUid().isPresent() || !volume.isApiAccess())
                .filter(volume -> spec().withEphemeral()
                        .anyMatch(it -> it.uses(volume) && (!it.isEphemeral() || volume.canJoinRunningPod())))
                .toList();
    }

    /** Those of its mounted volumes. */
    public List<String> claimNames() {
        return mountedVolumes().stream()
                .map(Volume::source)
                .filter(VolumeSource.Claim.class::isInstance)
                .map(source -> ((VolumeSource.Claim) source).claimName())
                .toList();
    }

    /** The documents of its ephemeral containers. */
    public List<JsonNode> ephemeralContainers() {
        return document.at("/spec/ephemeralContainers")
                .valueStream()
                .<JsonNode>map(JsonNode::deepCopy)
                .toList();
    }

    /** With these in place of the ephemeral containers that it has. */
    public Pod withEphemeralContainers(List<JsonNode> containers) {
        if (containers.isEmpty() && spec().ephemeralContainers().isEmpty()) {
            return this;
        }
        ObjectNode next = document();
        ObjectNode spec = next.withObjectProperty("spec").without("ephemeralContainers");
        containers.forEach(it -> spec.withArrayProperty("ephemeralContainers").add(it));
        return of(next);
    }

    /** A pod whose only container is this ephemeral one, so that it can be judged apart from those that run. */
    public Pod withOnly(Container ephemeral) {
        ObjectNode next = document();
        ObjectNode spec = next.withObjectProperty("spec");
        JsonNode own = spec.remove("ephemeralContainers")
                .path(spec().ephemeralContainers().indexOf(ephemeral));
        spec.remove("initContainers");
        spec.putArray("containers").add(((ObjectNode) own).<ObjectNode>without("targetContainerName"));
        return of(next);
    }

    /** Such a pod is never evicted, and is admitted under pressure. A static pod is one whatever its priority. */
    public boolean isCritical() {
        return spec().isCritical()
                || (clusterUid().isEmpty()
                        && StaticPod.FILE.equals(metadata.annotations().get(StaticPod.SOURCE_ANNOTATION)));
    }

    /** Cheaper than comparing documents. */
    public boolean hasSpecOf(Pod other) {
        return document.path("spec").equals(other.document.path("spec"));
    }

    public NamespacedName key() {
        return metadata.key();
    }

    public ObjectMeta metadata() {
        return metadata;
    }

    public PodSpec spec() {
        return template.spec().view();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Pod that && document.equals(that.document);
    }

    @Override
    public int hashCode() {
        return document.hashCode();
    }

    @Override
    public String toString() {
        return "Pod " + key();
    }
}
