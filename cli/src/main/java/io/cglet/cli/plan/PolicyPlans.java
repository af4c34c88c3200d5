package io.cglet.cli.plan;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.TargetSearch;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.TargetPlan;
import io.cglet.agent.policy.resources.TargetPlanner;
import io.cglet.agent.policy.targets.Target;
import io.cglet.agent.policy.targets.TargetMatch;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.stats.CgroupReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What ResourcePolicies would write, and which of this machine's units and containers they would select now. */
record PolicyPlans(List<Entry> entries, List<String> warnings) {
    /** @param skipped by name, with the reason */
    record Entry(ResourcePolicy policy, PlannedCgroup values, List<String> matches, Map<String, String> skipped) {}

    static PolicyPlans of(List<ResourcePolicy> policies, TargetPlanner.Context planner, StateDir stateDir) {
        List<TargetMatch> matches = running(policies, planner.config(), stateDir).stream()
                .map(target -> TargetMatch.of(target, policies))
                .toList();
        List<Entry> entries = new ArrayList<>();
        List<String> warnings = new ArrayList<>();
        for (ResourcePolicy policy : policies) {
            String name = ResourcePolicy.describe(policy.key());
            TargetPlan plan = planner.planSample(policy);
            plan.refusals().forEach(refusal -> warnings.add(name + ": " + refusal));
            Entry entry = new Entry(
                    policy,
                    Objects.requireNonNull(plan.cgroups().get(CgroupPath.ROOT)),
                    new ArrayList<>(),
                    new TreeMap<>());
            Map<NamespacedName, String> rivals = new TreeMap<>();
            entries.stream()
                    .map(Entry::policy)
                    .filter(it -> it.target().equals(policy.target()))
                    .limit(1)
                    .forEach(it -> rivals.put(it.key(), policy.target().toString()));
            for (TargetMatch match : matches) {
                Optional.ofNullable(match.skipped().get(policy.key()))
                        .ifPresent(why -> entry.skipped().put(match.target().name(), why));
                if (match.losers().contains(policy)) {
                    rivals.putIfAbsent(
                            match.winner().orElseThrow().key(), match.target().toString());
                } else if (match.winner().equals(Optional.of(policy))) {
                    entry.matches().add(match.target().name());
                }
            }
            rivals.forEach((winner, target) -> warnings.add(name + " would not apply to " + target + ", which "
                    + ResourcePolicy.describe(winner) + " selects too"));
            entries.add(entry);
        }
        return new PolicyPlans(entries, warnings);
    }

    private static List<Target> running(List<ResourcePolicy> policies, NodeConfig config, StateDir stateDir) {
        Set<ResourcePolicy.TargetKind> kinds =
                policies.stream().map(it -> it.target().kind()).collect(Collectors.toSet());
        try {
            return kinds.isEmpty()
                    ? List.of()
                    : new TargetSearch(
                                    new Inventory(
                                            CgroupReader.ofThisMachine(),
                                            config.observing().hostRoot(),
                                            stateDir),
                                    OptionalInt.empty())
                            .find(kinds, config)
                            .targets();
        } catch (IOException | UncheckedIOException noCgroups) {
            return List.of(); // a plan can be made on any machine
        }
    }

    /** The files of the settings that it takes. */
    static List<ControlValue> files(Entry entry, NodePlan plan) {
        return plan.files(entry.values()).stream()
                .filter(value -> entry.values().reasons().containsKey(value.setting()))
                .toList();
    }
}
