package io.cglet.agent.inspect;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Setting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Lays a cgroup's plan, files and effects side by side. Pure. */
record Values(
        CgroupIdentity identity,
        CgroupVersion version,
        Bytes pageSize,
        Optional<ExpectedValues> expected,
        List<ControlValue> written,
        Optional<Snapshot> snapshot) {
    private static final Set<Setting> ALWAYS_SHOWN =
            Set.of(Setting.CPU_WEIGHT, Setting.CPU_QUOTA, Setting.MEMORY_MAX, Setting.PIDS_MAX);

    /** A file at its default is left out, unless it is the first of a setting that is always shown or has an effect. */
    List<Explanation.Value> list() {
        Optional<ExpectedValues> fitted = expected.map(it -> it.fitting(written, version, pageSize));
        List<ControlValue> files =
                version.render(fitted.map(it -> it.plan().settings()).orElse(CgroupSettings.DEFAULTS), pageSize);
        Map<String, ControlValue> byFile = new HashMap<>();
        written.forEach(value -> byFile.put(value.file(), value));
        List<Explanation.Value> values = new ArrayList<>();
        for (Setting setting : Setting.values()) {
            Optional<ExpectedValues> deciding = fitted.filter(it -> it.checked().contains(setting));
            Optional<EffectiveValues.Effect> effect = snapshot.flatMap(it -> new EffectiveValues(it).of(setting));
            List<ControlValue> own =
                    files.stream().filter(file -> file.setting() == setting).toList();
            List<ControlValue> shown = own.stream()
                    .filter(file -> (deciding.isPresent() && !file.isDefault())
                            || (byFile.containsKey(file.file())
                                    && !byFile.get(file.file()).isDefault()))
                    .toList();
            if (shown.isEmpty()
                    && !own.isEmpty()
                    && (ALWAYS_SHOWN.contains(setting) || (effect.isPresent() && setting != Setting.SWAP_MAX))) {
                shown = own.subList(0, 1);
            }
            for (ControlValue file : shown) {
                Optional<String> planned = deciding.map(it -> file.text());
                Optional<String> actual =
                        Optional.ofNullable(byFile.get(file.file())).map(ControlValue::text);
                Optional<String> formula = deciding.flatMap(it -> it.formula(setting, version));
                values.add(new Explanation.Value(
                        setting,
                        setting.label(),
                        file.file(),
                        deciding.flatMap(it -> it.field(setting, identity))
                                .filter(field -> formula.isPresent())
                                .or(() -> deciding.flatMap(ExpectedValues::pod).isPresent()
                                        ? Optional.empty()
                                        : SettingSources.field(setting, identity)),
                        formula,
                        planned,
                        actual,
                        planned.isPresent() && actual.isPresent() && !planned.equals(actual),
                        effect.map(EffectiveValues.Effect::text),
                        effect.flatMap(EffectiveValues.Effect::boundBy)));
            }
        }
        return values;
    }

    Optional<Diagnosis> differences(List<Explanation.Value> values) {
        List<String> evidence = values.stream()
                .filter(Explanation.Value::differs)
                .map(it -> it.file() + " is \"" + it.written().orElse("") + "\", and should be \""
                        + it.planned().orElse("") + "\"")
                .toList();
        boolean isKept = identity.manager() == CgroupIdentity.Manager.CGLET
                || values.stream()
                        .anyMatch(value -> value.differs()
                                && expected.filter(it -> it.setBy().containsKey(value.setting()))
                                        .isPresent());
        String remedy = isKept
                ? "Check that the agent is running and repair is not paused. A lowered memory limit is applied only once usage falls below it."
                : "The kubelet does not repair a pod's cgroup values. Find what changed them, and recreate the pod. The static CPU manager policy also removes the CPU limit.";
        return expected.filter(it -> !evidence.isEmpty())
                .map(it -> "has values that differ from " + it.source())
                .map(summary -> new Diagnosis(
                        Diagnosis.Code.DIFFERS_FROM_SPEC, identity.fullName(), summary, evidence, remedy));
    }
}
