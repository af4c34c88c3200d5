package io.cglet.agent.managers.cgroup;

import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.systemd.Unit;
import io.cglet.cgroupfs.systemd.UnitOverrides;
import io.cglet.cgroupfs.systemd.UnitProperties;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** systemd's side of another owner's cgroup. It does nothing for a cgroup that is no unit's. */
final class OwningUnit {
    /** What systemd was last told, and the unit's drop-ins just after. */
    private record Told(Map<String, List<String>> properties, List<String> revision) {}

    /** Stores whether the values will outlive the cgroup, before systemd is told them. */
    interface Recorder {
        void store(TargetRecord next) throws IOException;
    }

    private final Optional<UnitOverrides> units;
    private final ForeignFiles files;
    private final CgroupPath path;
    private final CgroupVersion version;
    private Optional<Told> told = Optional.empty();
    private long memoryCeilingBytes;

    OwningUnit(Optional<UnitOverrides> units, ForeignFiles files) {
        this.units = units.filter(any -> Unit.mayOwn(files.path()));
        this.files = files;
        this.path = files.path();
        this.version = files.cgroups().version();
    }

    /** See {@link ForeignCgroup.Adjusting}. */
    void setMemoryCeiling(long bytes) {
        memoryCeilingBytes = bytes;
    }

    /** Has the next {@link #tell} go through even if the values are the same. */
    void forgetTold() {
        told = Optional.empty();
    }

    /** Gives these settings back to the unit's own files. */
    void release(TargetRecord record, Set<Setting> going, Optional<Unit> unit) throws IOException {
        forgetTold();
        Set<String> released = propertiesOf(record, going).keySet();
        if (units.isPresent() && unit.isEmpty()) {
            units.get().erase(path.name());
        } else if (units.isPresent() && !released.isEmpty()) {
            units.get().set(unit.get(), propertiesOf(record, record.settingsExcept(going)), released);
        }
    }

    /** Says whether systemd had to be told. */
    boolean tell(TargetRecord record, Recorder recorder) throws IOException {
        Map<String, List<String>> properties = units.isEmpty()
                ? Map.of()
                : propertiesOf(record, record.lasting().settings().keySet());
        if (properties.isEmpty()
                || told.equals(
                        Optional.of(new Told(properties, units.orElseThrow().revisionOf(path.name()))))) {
            return false;
        }
        Unit unit = units.orElseThrow().describe(path.name());
        boolean owns = unit.cgroup().equals(Optional.of(path));
        if (owns) {
            recorder.store(
                    record.withOutlivesCgroup(!unit.isTransient() && record.kind() == ResourcePolicy.TargetKind.UNIT));
            units.orElseThrow().set(unit, properties, Set.of());
        }
        told = Optional.of(new Told(properties, units.orElseThrow().revisionOf(path.name())));
        return owns;
    }

    /** systemd writes a memory limit whatever the usage, so it is told only the one that the file already has. */
    private Map<String, List<String>> propertiesOf(TargetRecord record, Set<Setting> settings) {
        Map<String, String> texts = record.lasting().plannedFiles();
        files.cgroups().reader().controlValues(path, files.pageSize()).stream()
                .filter(value -> value.setting() == Setting.MEMORY_MAX)
                .forEach(value -> texts.put(value.file(), value.text()));
        CgroupSettings values = files.parse(texts);
        if (values.memoryMax().orElse(Long.MAX_VALUE) < memoryCeilingBytes) {
            values = values.withMemoryMax(Limit.of(memoryCeilingBytes));
        }
        Map<String, List<String>> properties = UnitProperties.assignments(values, settings, version);
        if (version == CgroupVersion.V1
                && settings.contains(Setting.IO_MAX)
                && record.kind() == ResourcePolicy.TargetKind.UNIT) {
            properties.put(UnitProperties.V1_IO_ACCOUNTING, List.of("yes"));
        }
        return properties;
    }

    /** Empty if systemd has forgotten the unit, or never had this cgroup. */
    Optional<Unit> find(TargetRecord record) throws IOException {
        boolean exists = files.cgroups().exists(path);
        if (units.isEmpty() || (!exists && record.kind() != ResourcePolicy.TargetKind.UNIT)) {
            return Optional.empty();
        }
        Unit unit = units.get().describe(path.name());
        boolean owns =
                unit.cgroup().map(path::equals).orElse(!exists && (record.outlivesCgroup() || unit.isTransient()));
        return Optional.of(unit).filter(it -> it.isLoaded() && owns);
    }

    /** Those that systemd will not put back, and the memory limit, which it would lower at any cost. */
    Set<Setting> directly(TargetRecord record, Set<Setting> settings, Optional<Unit> unit) {
        return settings.stream()
                .filter(setting -> {
                    List<String> properties = UnitProperties.namesOf(setting, version);
                    if (unit.isEmpty() || properties.isEmpty() || setting == Setting.MEMORY_MAX) {
                        return true;
                    }
                    // A runtime writes some values past systemd, and systemd leaves alone the disks that it was not
                    // told of.
                    boolean mayBypass = record.kind() != ResourcePolicy.TargetKind.UNIT || setting == Setting.IO_MAX;
                    return mayBypass
                            && properties.stream()
                                    .allMatch(name -> unit.get().valuesOf(name).isEmpty());
                })
                .collect(Collectors.toSet());
    }
}
