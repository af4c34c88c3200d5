package io.cglet.agent.inspect;

import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.ProcessReader;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Why a workload has the values that it has, and what is wrong with it.
 *
 * @param status a pod's phase, or what became of it
 * @param origin where its spec was read
 * @param sections the subject, then a pod's containers
 * @param caveats what could not be found out
 */
public record Explanation(
        CgroupIdentity subject,
        Optional<String> status,
        Optional<String> origin,
        boolean simulated,
        List<Section> sections,
        List<String> adjustments,
        List<Diagnosis> diagnoses,
        List<Event> events,
        List<String> caveats) {

    /**
     * One cgroup, or the plan for one that does not exist now.
     *
     * @param processes the largest first
     */
    public record Section(
            CgroupIdentity identity,
            boolean exists,
            Optional<String> image,
            OptionalInt restarts,
            List<Value> values,
            List<HeldDevice> devices,
            Optional<CgroupStats> stats,
            Optional<Rates> rates,
            List<ProcessReader.Summary> processes) {}

    /**
     * One control file, from the manifest to its effect.
     *
     * @param label the setting, for people
     * @param field what sets it, with its value where the spec is known
     * @param planned what the file should read, where the spec is known
     * @param written what it reads, if it exists
     * @param boundBy the ancestor whose value holds instead
     */
    public record Value(
            Setting setting,
            String label,
            String file,
            Optional<String> field,
            Optional<String> formula,
            Optional<String> planned,
            Optional<String> written,
            boolean differs,
            Optional<String> effective,
            Optional<CgroupIdentity> boundBy) {}
}
