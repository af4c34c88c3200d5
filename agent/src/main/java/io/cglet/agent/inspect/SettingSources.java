package io.cglet.agent.inspect;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.Setting;
import java.util.Optional;
import java.util.regex.Pattern;

/** Where a cgroup's settings come from, in the words of whoever manages it. */
final class SettingSources {
    private static final Pattern SHELL_WORD = Pattern.compile("[\\w@%+=:,./][\\w@%+=:,./-]*");

    private SettingSources() {}

    /** Ends a sentence that starts "raise" or "lower". */
    static String of(Setting setting, CgroupIdentity identity) {
        Optional<String> field = field(setting, identity);
        if (field.isEmpty()) {
            return "the " + setting.label() + " of " + identity.fullName();
        }
        String name = SHELL_WORD.matcher(identity.name()).matches()
                ? identity.name()
                : "'" + identity.name().replace("'", "'\\''") + "'";
        String user = identity.path().parent().names().stream().anyMatch(it -> it.startsWith("user@")) ? " --user" : "";
        return switch (identity.manager()) {
            case SYSTEMD ->
                "its " + setting.label() + " (systemctl" + user + " set-property " + name + " " + field.get() + "...)";
            case DOCKER, PODMAN ->
                "its " + setting.label() + " (" + identity.manager() + " update " + field.get() + " ... " + name + ")";
            default ->
                field.get()
                        + switch (identity.kind()) {
                            case CONTAINER -> setting == Setting.IO_MAX ? " of its pod" : " of " + identity.fullName();
                            case POD ->
                                (field.get().startsWith("resources") ? " of the containers in " : " of ")
                                        + identity.fullName();
                            default -> "";
                        };
        };
    }

    /** The manifest's field, the unit's property or the engine's option that sets it here, if there is one. */
    static Optional<String> field(Setting setting, CgroupIdentity identity) {
        String field = switch (identity.kind()) {
            case POD, CONTAINER ->
                identity.pod().isPresent()
                        ? ofPod(setting, identity)
                        : setting.engineOption().orElse("");
            case UNIT, SLICE -> setting.unitProperty().map(name -> name + "=").orElse("");
            case PODS ->
                setting == Setting.MEMORY_MAX || setting == Setting.CPU_WEIGHT || setting == Setting.PIDS_MAX
                        ? "what kubeReserved and systemReserved leave for pods"
                        : "";
            default -> "";
        };
        return field.isEmpty() ? Optional.empty() : Optional.of(field);
    }

    private static String ofPod(Setting setting, CgroupIdentity identity) {
        boolean ours = identity.manager() == CgroupIdentity.Manager.CGLET;
        return switch (setting) {
            case CPU_WEIGHT -> "resources.requests.cpu";
            case CPU_QUOTA -> "resources.limits.cpu";
            case MEMORY_MAX -> "resources.limits.memory";
            case MEMORY_MIN, MEMORY_LOW, MEMORY_HIGH -> "resources.requests.memory";
            case PIDS_MAX ->
                identity.kind() != CgroupIdentity.Kind.POD
                        ? ""
                        : ours ? PodAnnotations.PIDS + " or podPidsLimit" : "the kubelet's podPidsLimit";
            case IO_MAX -> PodAnnotations.IO;

            case HUGE_PAGES_MAX -> "resources.limits.hugepages";
            default -> PodAnnotations.keyOf(setting).filter(any -> ours).orElse("");
        };
    }
}
