package io.cglet.agent.report.targets;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What cglet holds in one cgroup of another owner. It is stored before the first write, and means nothing after a reboot.
 *
 * @param target its name
 * @param policy empty if only a pod's own annotations apply
 * @param outlivesCgroup whether it is a unit that systemd starts again with the same values
 */
public record TargetRecord(
        String bootId,
        String cgroup,
        ResourcePolicy.TargetKind kind,
        String target,
        Optional<NamespacedName> policy,
        boolean outlivesCgroup,
        Map<Setting, Held> settings,
        Optional<Adjusted> adjusted) {
    /** Adjustments, and the resources and annotations of the policy that they were made under. */
    public record Adjusted(String madeUnder, List<Adjustment> adjustments) {}

    /**
     * One setting, with the texts of its files by name.
     *
     * @param original empty if the cgroup had no such files
     * @param setBy the policy or the annotation
     * @param unthrottled if a throttle has decided {@code planned}, what that would be without. It has no files if the
     *     setting is then the owner's again
     */
    public record Held(
            Map<String, String> original,
            Map<String, String> planned,
            String setBy,
            String reason,
            Optional<Map<String, String>> unthrottled) {}

    public CgroupPath path() {
        return CgroupPath.of(cgroup);
    }

    public Set<Setting> settingsExcept(Set<Setting> others) {
        return settings.keySet().stream()
                .filter(setting -> !others.contains(setting))
                .collect(Collectors.toSet());
    }

    public Map<String, String> plannedFiles() {
        Map<String, String> files = new TreeMap<>();
        settings.values().forEach(held -> files.putAll(held.planned()));
        return files;
    }

    public Map<String, String> originalFiles() {
        Map<String, String> files = new TreeMap<>();
        settings.values().forEach(held -> files.putAll(held.original()));
        return files;
    }

    public TargetRecord withSettings(Map<Setting, Held> next) {
        return new TargetRecord(bootId, cgroup, kind, target, policy, outlivesCgroup, next, adjusted);
    }

    public TargetRecord withPolicy(Optional<NamespacedName> next) {
        return new TargetRecord(bootId, cgroup, kind, target, next, outlivesCgroup, settings, adjusted);
    }

    public TargetRecord withOutlivesCgroup(boolean next) {
        return new TargetRecord(bootId, cgroup, kind, target, policy, next, settings, adjusted);
    }

    public TargetRecord withAdjusted(Optional<Adjusted> next) {
        return new TargetRecord(bootId, cgroup, kind, target, policy, outlivesCgroup, settings, next);
    }

    public Set<Setting> throttled() {
        return settings.entrySet().stream()
                .filter(it -> it.getValue().unthrottled().isPresent())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** As it is once these settings have lost their throttles. */
    public TargetRecord unthrottling(Set<Setting> chosen) {
        Map<Setting, Held> next = new TreeMap<>(settings);
        settings.forEach((setting, held) -> held.unthrottled()
                .filter(any -> chosen.contains(setting))
                .ifPresent(files -> {
                    if (files.isEmpty()) {
                        next.remove(setting);
                    } else {
                        next.put(
                                setting,
                                new Held(held.original(), files, held.setBy(), held.setBy(), Optional.empty()));
                    }
                }));
        return withSettings(next);
    }

    /** What may outlive the agent, and so is all that systemd is told. */
    public TargetRecord lasting() {
        return unthrottling(throttled());
    }
}
