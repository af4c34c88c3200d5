package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** The fields of a {@code securityContext} that a container can have. A pod's gives the defaults for the first six. */
public record SecurityContext(
        OptionalLong runAsUser,
        OptionalLong runAsGroup,
        Optional<Boolean> runAsNonRoot,
        Optional<Profile> seccompProfile,
        Optional<Profile> appArmorProfile,
        Optional<SeLinuxOptions> seLinuxOptions,
        boolean allowPrivilegeEscalation,
        Capabilities capabilities,
        boolean privileged,
        boolean readOnlyRootFilesystem,
        boolean unmaskedProcMount) {
    /** Names as the manifest has them, such as {@code NET_ADMIN} or {@code ALL}. */
    public record Capabilities(List<String> add, List<String> drop) {}

    /** A seccomp or AppArmor profile. Only one of the type {@code LOCALHOST} has a name. */
    public record Profile(Type type, String localhostProfile) {
        public enum Type {
            RUNTIME_DEFAULT,
            UNCONFINED,
            LOCALHOST
        }

        private static Profile of(JsonNode json) {
            return new Profile(
                    JsonFields.constant(json, "type", Type.RUNTIME_DEFAULT),
                    JsonFields.textOrEmpty(json, "localhostProfile"));
        }
    }

    /** The parts of a label. Those that are not set are empty. */
    public record SeLinuxOptions(String user, String role, String type, String level) {
        public boolean isEmpty() {
            return (user + role + type + level).isEmpty();
        }
    }

    static SecurityContext of(JsonNode json) {
        JsonNode capabilities = json.path("capabilities");
        return new SecurityContext(
                JsonFields.number(json, "runAsUser"),
                JsonFields.number(json, "runAsGroup"),
                JsonFields.flag(json, "runAsNonRoot"),
                JsonFields.object(json, "seccompProfile", Profile::of),
                JsonFields.object(json, "appArmorProfile", Profile::of),
                JsonFields.object(
                        json,
                        "seLinuxOptions",
                        it -> new SeLinuxOptions(
                                JsonFields.textOrEmpty(it, "user"),
                                JsonFields.textOrEmpty(it, "role"),
                                JsonFields.textOrEmpty(it, "type"),
                                JsonFields.textOrEmpty(it, "level"))),
                json.path("allowPrivilegeEscalation").asBoolean(true),
                new Capabilities(JsonFields.texts(capabilities, "add"), JsonFields.texts(capabilities, "drop")),
                json.path("privileged").asBoolean(),
                json.path("readOnlyRootFilesystem").asBoolean(),
                JsonFields.textOrEmpty(json, "procMount").equals("Unmasked"));
    }

    SecurityContext withDefaults(SecurityContext pod) {
        return new SecurityContext(
                runAsUser.isPresent() ? runAsUser : pod.runAsUser,
                runAsGroup.isPresent() ? runAsGroup : pod.runAsGroup,
                runAsNonRoot.or(pod::runAsNonRoot),
                seccompProfile.or(pod::seccompProfile),
                appArmorProfile.or(pod::appArmorProfile),
                seLinuxOptions.or(pod::seLinuxOptions),
                allowPrivilegeEscalation,
                capabilities,
                privileged,
                readOnlyRootFilesystem,
                unmaskedProcMount);
    }
}
