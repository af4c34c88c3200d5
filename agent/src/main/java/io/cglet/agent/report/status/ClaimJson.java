package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PersistentVolume;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.cgroupfs.quota.Enforcement;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A claim as a core/v1 PersistentVolumeClaim. */
public final class ClaimJson {
    public static final String PATH = "cglet/path";
    public static final String USED_BYTES = "cglet/used-bytes";
    public static final String ENFORCED = "cglet/size-enforced";
    public static final String EXEMPT = "cglet/size-exempt";
    public static final String USERS = "cglet/used-by";

    /** Of a claim that has been used. Without a volume it has a folder of its own. */
    public record Binding(
            Optional<PersistentVolume> volume,
            String path,
            OptionalLong usedBytes,
            Enforcement enforcement,
            Instant since) {}

    private ClaimJson() {}

    public static ObjectNode of(PersistentVolumeClaim claim, Optional<Binding> binding, List<String> users) {
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", claim.kind());
        ObjectNode metadata = json.putObject("metadata")
                .put("name", claim.key().name())
                .put("namespace", claim.key().namespace());
        claim.labels().forEach(metadata.putObject("labels")::put);
        ObjectNode annotations =
                metadata.putObject("annotations").put(ENFORCED, "false").put(USERS, String.join(",", users));
        ObjectNode spec = json.putObject("spec");
        claim.accessModes().forEach(spec.putArray("accessModes")::add);
        if (claim.block()) {
            spec.put("volumeMode", "Block");
        }
        claim.storageClass().ifPresent(name -> spec.put("storageClassName", name));
        spec.withObject("/resources/requests").put("storage", claim.request());
        ObjectNode status = json.putObject("status").put("phase", binding.isPresent() ? "Bound" : "Pending");
        binding.ifPresent(bound -> {
            metadata.put("creationTimestamp", ApiTime.format(bound.since()));
            annotations.put(PATH, bound.path());
            annotations.put(ENFORCED, Boolean.toString(bound.enforcement() != Enforcement.NONE));
            if (bound.enforcement() == Enforcement.EXCEPT_CAP_SYS_RESOURCE) {
                annotations.put(EXEMPT, "CAP_SYS_RESOURCE");
            }
            bound.usedBytes().ifPresent(bytes -> annotations.put(USED_BYTES, Long.toString(bytes)));
            bound.volume()
                    .ifPresent(volume -> spec.put("volumeName", volume.key().name()));
            status.set("accessModes", spec.get("accessModes"));
            status.putObject("capacity")
                    .put(
                            "storage",
                            bound.volume().map(PersistentVolume::capacity).orElse(claim.request()));
        });
        return json;
    }
}
