package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.util.List;
import java.util.Optional;

/**
 * What a CSIDriver object says that a node is to do for its driver.
 *
 * @param lifecycleModes {@code Persistent}, {@code Ephemeral} or both
 * @param tokensInSecrets whether the tokens go with the secrets, and not with the attributes
 */
public record CsiDriverSpec(
        boolean attachRequired,
        boolean podInfoOnMount,
        List<String> lifecycleModes,
        FsGroupPolicy fsGroupPolicy,
        List<TokenRequest> tokenRequests,
        boolean tokensInSecrets,
        boolean requiresRepublish) {

    /** For a driver that has no such object. */
    public static final CsiDriverSpec DEFAULTS = of(MissingNode.getInstance());

    /** When a volume's files are given to a pod's fsGroup. The default, which is the first, goes by the volume. */
    public enum FsGroupPolicy {
        READ_WRITE_ONCE_WITH_FS_TYPE,
        FILE,
        NONE
    }

    /** Without an audience it is for the API server. */
    public record TokenRequest(Optional<String> audience, long expirationSeconds) {}

    public static CsiDriverSpec of(JsonNode object) {
        JsonNode spec = object.path("spec");
        List<String> modes = JsonFields.texts(spec, "volumeLifecycleModes");
        return new CsiDriverSpec(
                spec.path("attachRequired").asBoolean(true),
                spec.path("podInfoOnMount").asBoolean(),
                modes.isEmpty() ? List.of("Persistent") : modes,
                JsonFields.constant(spec, "fsGroupPolicy", FsGroupPolicy.READ_WRITE_ONCE_WITH_FS_TYPE),
                JsonFields.list(
                        spec,
                        "tokenRequests",
                        it -> new TokenRequest(
                                JsonFields.text(it, "audience"),
                                it.path("expirationSeconds").asLong(3600))),
                spec.path("serviceAccountTokenInSecrets").asBoolean(),
                spec.path("requiresRepublish").asBoolean());
    }
}
