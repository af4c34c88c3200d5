package io.cglet.agent.model.config;

import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Which images on the node a pod may use without a pull that shows its right to them.
 *
 * @param allowlist repositories, or prefixes of them that end in a slash and a star
 */
public record PullVerification(Policy policy, List<String> allowlist) {
    public static final PullVerification DEFAULT =
            new PullVerification(Policy.NEVER_VERIFY_PRELOADED_IMAGES, List.of());

    /** {@code imagePullCredentialsVerificationPolicy}. A preloaded image is one that cglet did not pull. */
    public enum Policy {
        NEVER_VERIFY,
        NEVER_VERIFY_PRELOADED_IMAGES,
        NEVER_VERIFY_ALLOWLISTED_IMAGES,
        ALWAYS_VERIFY;

        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    /** Whether every pod may use a preloaded image that it names by this repository. */
    public boolean trustsPreloaded(String repository) {
        return switch (policy) {
            case NEVER_VERIFY, NEVER_VERIFY_PRELOADED_IMAGES -> true;
            case NEVER_VERIFY_ALLOWLISTED_IMAGES ->
                allowlist.stream()
                        .anyMatch(it -> it.endsWith("/*")
                                ? repository.startsWith(it.substring(0, it.length() - 1))
                                : repository.equals(it));
            case ALWAYS_VERIFY -> false;
        };
    }

    static PullVerification read(Field root) {
        Field named = root.get("imagePullCredentialsVerificationPolicy");
        Optional<Policy> policy = ApiNames.find(Policy.values(), named.text());
        if (named.hasText() && policy.isEmpty()) {
            named.error(
                    "\"" + named.text() + "\" is not a policy",
                    Spelling.suggest(
                            named.text(),
                            Stream.of(Policy.values()).map(Policy::toString).toList()));
        }
        Field allowlist = root.get("preloadedImagesVerificationAllowlist");
        if (!allowlist.items().isEmpty() && !policy.equals(Optional.of(Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES))) {
            allowlist.error("needs imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages", "");
        }
        for (Field pattern : allowlist.items()) {
            if (!pattern.text().matches("[^\\s*@/]+/(\\*|[^\\s*@:]+(/\\*)?)")) {
                pattern.error(
                        "must be a registry and a path, with no tag or digest",
                        "write for example registry.example/tools/backup, or registry.example/tools/*");
            }
        }
        return new PullVerification(
                policy.orElse(DEFAULT.policy),
                allowlist.items().stream().map(Field::text).toList());
    }
}
