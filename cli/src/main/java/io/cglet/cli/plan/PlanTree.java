package io.cglet.cli.plan;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A plan as a tree: each cgroup in a manifest's units, and under it what its files would hold. */
final class PlanTree {
    private static final int WIDTH = 100;

    private record Value(String file, String text, String reason) {}

    private record Branch(String title, List<String> lines, List<Branch> children) {}

    private final NodePlan plan;
    private final Terminal terminal;
    private final boolean withReasons;

    PlanTree(NodePlan plan, Terminal terminal, boolean withReasons) {
        this.plan = plan;
        this.terminal = terminal;
        this.withReasons = withReasons;
    }

    void print(List<NodePlan.Entry> shown, NodeResources allocatable) {
        List<Branch> children = pods(shown, QosClass.GUARANTEED);
        children.add(new Branch(
                bold("burstable"), lines(values(plan.tiers().burstable())), pods(shown, QosClass.BURSTABLE)));
        children.add(new Branch(
                bold("besteffort"), lines(values(plan.tiers().bestEffort())), pods(shown, QosClass.BEST_EFFORT)));
        String title = bold("root") + "  cgroup " + plan.version().name().toLowerCase(Locale.ROOT)
                + ", allocatable cpu " + Text.millicores(allocatable.cpuMillis().orElse(0))
                + ", memory " + Text.bytes(allocatable.memoryBytes().orElse(0));
        print(new Branch(title, lines(values(plan.tiers().root())), children), "", "");
    }

    void print(PolicyPlans.Entry entry) {
        List<String> lines = lines(PolicyPlans.files(entry, plan).stream()
                .flatMap(value -> value.text()
                        .lines()
                        .map(line -> new Value(
                                value.file(), line, entry.values().reasons().getOrDefault(value.setting(), ""))))
                .toList());
        ResourcePolicy policy = entry.policy();
        if (policy.target().kind() != ResourcePolicy.TargetKind.POD) {
            lines.add(
                    entry.matches().isEmpty()
                            ? "applies to nothing that runs here now"
                            : Text.safe("applies to " + String.join(", ", entry.matches())));
        } else if (policy.annotations().containsKey(PodAnnotations.CPU_BURST)) {
            lines.add("a burst for each CPU limit of the pods: "
                    + Text.safe(policy.annotations().get(PodAnnotations.CPU_BURST)));
        }
        entry.skipped().forEach((name, why) -> lines.add(Text.safe("skips " + name + ": " + why)));
        print(
                new Branch(
                        bold(policy.key().toString()) + "  " + policy.kind() + "  "
                                + Text.safe(policy.target().toString()),
                        lines,
                        List.of()),
                "",
                "");
    }

    private void print(Branch branch, String lead, String indent) {
        terminal.out().println(lead + branch.title());
        for (String line : branch.lines()) {
            terminal.out().println(indent + (branch.children().isEmpty() ? "   " : "│  ") + line);
        }
        for (int i = 0; i < branch.children().size(); i++) {
            boolean last = i == branch.children().size() - 1;
            print(branch.children().get(i), indent + (last ? "└─ " : "├─ "), indent + (last ? "   " : "│  "));
        }
    }

    private List<Branch> pods(List<NodePlan.Entry> shown, QosClass qos) {
        return shown.stream()
                .filter(entry -> entry.plan().qosClass() == qos)
                .map(this::pod)
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private Branch pod(NodePlan.Entry entry) {
        Workload workload = entry.workload();
        PodPlan pod = entry.plan();
        List<String> lines = new ArrayList<>();
        entry.statusReason().ifPresent(why -> {
            int admitted = entry.admittedReplicas();
            String verdict =
                    admitted == 0 ? "not admitted" : "only " + admitted + " of " + workload.replicas() + " admitted";
            lines.add(terminal.paint(
                    Terminal.Style.RED, Text.safe(verdict + " (" + why.reason() + "): " + why.message())));
        });
        lines.addAll(lines(values(pod.cgroup())));
        Map<String, String> roles = new HashMap<>();
        workload.template()
                .spec()
                .initContainers()
                .forEach(init -> roles.put(init.name(), init.isSidecar() ? " (sidecar)" : " (init)"));
        List<Branch> containers = new ArrayList<>();
        for (ContainerPlan container : pod.containers()) {
            List<Value> values = values(container.cgroup());
            values.add(
                    new Value("oom_score_adj", Integer.toString(container.oomScoreAdj()), container.oomScoreReason()));
            List<String> details = lines(values);
            List<IdSet> exclusive = entry.exclusiveCpus(container.name());
            if (exclusive.size() > 1) {
                details.add("each replica's own CPUs: "
                        + exclusive.stream().map(IdSet::toString).collect(Collectors.joining("; ")));
            }
            if (container.oomKillsContainer() && !plan.version().killsGroupsOnOom()) {
                details.add("after an OOM kill, cglet kills the rest of the container");
            }
            String title = bold(container.name()) + roles.getOrDefault(container.name(), "");
            containers.add(new Branch(title + amounts(container.requests(), container.limits()), details, List.of()));
        }
        String kind = workload.kind() == Workload.Kind.POD ? "" : " " + workload.kind() + " x" + workload.replicas();
        int priority = entry.pod().spec().priority();
        return new Branch(
                bold(workload.key().toString()) + "  " + pod.qosClass() + kind
                        + (priority == 0 ? "" : "  priority " + priority) + amounts(pod.requests(), pod.limits()),
                lines,
                containers);
    }

    private static String amounts(Amounts requests, Amounts limits) {
        return amount("cpu", requests.cpuMillis(), limits.cpuMillis(), Text::millicores)
                + amount("memory", requests.memoryBytes(), limits.memoryBytes(), Text::bytes);
    }

    private static String amount(String resource, long request, long limit, Function<Long, String> format) {
        if (request == 0 && limit == 0) {
            return "";
        }
        return "  " + resource + " " + format.apply(request)
                + (limit == 0 ? " (no limit)" : " (limit " + format.apply(limit) + ")");
    }

    /** A file at the kernel's default is shown only with reasons, and only if it has one. */
    private List<Value> values(PlannedCgroup cgroup) {
        List<Value> values = new ArrayList<>();
        for (ControlValue value : plan.files(cgroup)) {
            String reason = cgroup.reasons().getOrDefault(value.setting(), "");
            if (!value.isDefault() || (withReasons && !reason.isEmpty())) {
                value.text().lines().forEach(line -> values.add(new Value(value.file(), line, reason)));
            }
        }
        return values;
    }

    private List<String> lines(List<Value> values) {
        List<String> lines = new ArrayList<>();
        List<String> pairs = values.stream()
                .map(value ->
                        value.file() + "=" + (value.text().contains(" ") ? "\"" + value.text() + "\"" : value.text()))
                .toList();
        if (withReasons) {
            int width = pairs.stream().mapToInt(String::length).max().orElse(0) + 2;
            for (int i = 0; i < pairs.size(); i++) {
                String reason = terminal.paint(
                        Terminal.Style.DIM, Text.safe(values.get(i).reason()));
                lines.add(pairs.get(i) + " ".repeat(width - pairs.get(i).length()) + reason);
            }
            return lines;
        }
        for (String pair : pairs) {
            int last = lines.size() - 1;
            // The deepest branches take 12 columns.
            if (last >= 0 && lines.get(last).length() + 2 + pair.length() <= WIDTH - 12) {
                lines.set(last, lines.get(last) + "  " + pair);
            } else {
                lines.add(pair);
            }
        }
        lines.replaceAll(line -> terminal.paint(Terminal.Style.DIM, line));
        return lines;
    }

    private String bold(String name) {
        return terminal.paint(Terminal.Style.BOLD, Text.safe(name));
    }
}
