package io.cglet.cli.plan;

import io.cglet.agent.app.Capacity;
import io.cglet.agent.app.RuntimeSupport;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.RuntimeKind;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.pods.devices.DeviceFiles;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.admission.MissingReferences;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.TargetPlanner;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.agent.policy.storage.ClaimAdmission;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cli.client.Session;
import io.cglet.cli.client.Subcommand;
import io.cglet.cli.node.ConfigOptions;
import io.cglet.cli.render.Output;
import io.cglet.cli.render.Terminal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet plan}. */
@Command(
        name = "plan",
        description =
                "Print which pods would be admitted, and the cgroup values that they call for. Needs no root and no daemon.",
        sortOptions = false,
        footer = {
            "  cglet plan examples                     the tree for this machine",
            "  cglet plan pod.yaml -o wide             every value, with its reason",
            "  cglet plan pods --cgroup v1 --capacity cpu=8,memory=8Gi -o json",
            "  kubectl get deployments -o yaml | cglet plan -"
        })
public final class PlanCommand extends Subcommand {
    private final Terminal terminal;

    @Parameters(
            arity = "1..*",
            paramLabel = "PATH",
            description = "A manifest, a folder of them, or - for standard input.")
    private List<Path> paths = List.of();

    @Mixin
    private Output output = new Output();

    @Option(names = "--cgroup", paramLabel = "v1|v2", description = "Default: this machine's.")
    private @Nullable CgroupVersion cgroup;

    @Option(
            names = "--capacity",
            paramLabel = "cpu=8,memory=8Gi",
            description =
                    "The node's cpu, memory, pids, ephemeral-storage and hugepages-SIZE. Default: this machine's. Admission does not check a resource that is left out.")
    private List<String> capacity = new ArrayList<>();

    @Option(
            names = "--topology",
            paramLabel = "2x8x2",
            description =
                    "Sockets (one NUMA node each) x cores per socket x threads per core. For the static CPU policy.")
    private @Nullable String topology;

    @Mixin
    private ConfigOptions configFiles = new ConfigOptions();

    @Option(names = "--runtime", paramLabel = "host|cri", description = "With host, no pod needs an image.")
    private @Nullable RuntimeKind runtime;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "Show only this namespace. All pods still count toward the QoS cgroups.")
    private @Nullable String namespace;

    @Option(
            names = "--strict",
            description =
                    "Exit 1 on a warning, a pod that would not start, or a reference to an object that is missing.")
    private boolean strict;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Show every namespace, which is the default.")
    private boolean allNamespaces;

    public PlanCommand(Session session) {
        super(session);
        this.terminal = session.terminal();
    }

    @Override
    public Integer call() throws IOException {
        ConfigReader.Result configured = configFiles.sources(Optional.empty()).read();
        report(configured.problems());
        if (configured.config().isEmpty()) {
            return BAD_INPUT;
        }
        NodeConfig config = configured.config().get();
        Machine here = Machine.detect();
        NodeResources machine =
                Capacity.ofMachine(here, config, session.stateDir().path());
        NodeResources checked = capacity.isEmpty() && topology == null
                ? machine
                : CapacityOption.parse(capacity, Optional.ofNullable(topology), machine);
        NodeResources node = checked.orElse(machine);
        Optional<String> overReservation = node.overReservation(config);
        if (overReservation.isPresent()) {
            throw Refusal.ofBadInput(
                    overReservation.get() + (capacity.isEmpty() ? "" : ", or raise --capacity, as in memory=8Gi"));
        }

        boolean allHostPods = Optional.ofNullable(runtime).or(config::runtime).equals(Optional.of(RuntimeKind.HOST));
        Manifests manifests = new ManifestReader(allHostPods).readAll(paths, terminal.in());
        report(manifests.problems());
        if (manifests.hasErrors()) {
            return BAD_INPUT;
        }
        manifests.skippedNotice().ifPresent(terminal::notice);
        List<ResourcePolicy> resourcePolicies = new Policies(manifests.policies()).resourcePolicies();
        if (manifests.workloads().isEmpty() && resourcePolicies.isEmpty()) {
            terminal.notice("found no pods; in a folder, only .yaml, .yml and .json files are read, and no subfolders");
        }

        Function<Pod, List<String>> unsupported = pod -> RuntimeSupport.refusals(pod, config, allHostPods);

        AdmitHandlers admitHandlers = new AdmitHandlers(
                config, NodePolicy.nameOf(here), here.architecture(), new Policies(manifests.policies()), Set.of());
        boolean allStart = warnOfPodsThatWait(manifests, admitHandlers, unsupported);
        boolean allServed = warnOfServices(admitHandlers.policies(), config);
        NodePlan plan = NodePlan.of(
                manifests.workloads(),
                admitHandlers,
                node,
                checked,
                devices(),
                version(),
                BlockDevices::diskOf,
                unsupported);
        PolicyPlans policies = PolicyPlans.of(
                resourcePolicies,
                new TargetPlanner.Context(config, node, plan.version(), BlockDevices::diskOf, Set.of()),
                session.stateDir());
        policies.warnings().forEach(terminal::warn);
        print(plan, policies, node.allocatable(config));
        boolean clean = allStart
                && allServed
                && policies.warnings().isEmpty()
                && configured.problems().isEmpty()
                && manifests.problems().isEmpty()
                && plan.entries().stream()
                        .allMatch(entry -> entry.statusReason().isEmpty());
        if (strict && !clean) {
            terminal.out().flush();
            terminal.error("--strict: there are warnings, or pods that would not start");
            return FAILED;
        }
        return 0;
    }

    private void print(NodePlan plan, PolicyPlans policies, NodeResources allocatable) throws IOException {
        List<NodePlan.Entry> shown = plan.entries().stream()
                .filter(entry -> isShown(entry.workload().key()))
                .toList();
        List<PolicyPlans.Entry> shownPolicies = policies.entries().stream()
                .filter(entry -> isShown(entry.policy().key()))
                .toList();
        if (output.isStructured()) {
            output.print(PlanDocument.of(plan, shown, shownPolicies), terminal.out());
            return;
        }
        PlanTree tree = new PlanTree(plan, terminal, output.isWide());
        if (policies.entries().isEmpty() || !plan.entries().isEmpty()) {
            tree.print(shown, allocatable);
        }
        shownPolicies.forEach(tree::print);
    }

    /** For this machine, those that its agent last heard of. */
    private DeviceInventory devices() throws IOException {
        return capacity.isEmpty() && topology == null
                ? DeviceFiles.peekInventory(session.stateDir())
                : DeviceInventory.NONE;
    }

    private boolean isShown(NamespacedName key) {
        return namespace == null || allNamespaces || key.namespace().equals(namespace);
    }

    /** Says whether there are none. */
    private boolean warnOfPodsThatWait(
            Manifests manifests, AdmitHandlers node, Function<Pod, List<String>> unsupported) {
        Policies policies = new Policies(manifests.policies());
        DeclaredStorage storage = DeclaredStorage.of(manifests.workloads(), policies, true);
        Map<NamespacedName, String> forbidden = ClaimAdmission.of(storage, policies, DeclaredStorage.NONE, List.of())
                .refusals();
        forbidden.forEach(
                (claim, why) -> terminal.warn("persistentvolumeclaim " + claim + " would be forbidden: " + why));
        boolean none = forbidden.isEmpty();
        for (Workload workload : manifests.workloads()) {
            Pod pod = workload.samplePod();
            String place = workload.origin() + ":" + workload.line() + ": "
                    + workload.key().name();
            List<String> refusals = unsupported.apply(pod);
            // The agent may have them from elsewhere, so they are a fault only when all is to be checked.
            List<String> missing = strict && workload.replicas() > 0
                    ? MissingReferences.of(pod, manifests, storage.onNode(node.nodeName(), node.labels()))
                    : List.of();
            Stream.concat(refusals.stream(), missing.stream())
                    .forEach(why -> terminal.warn(place + " would not start: " + why));
            none &= refusals.isEmpty() && missing.isEmpty();
        }
        return none;
    }

    /** Says whether all would be served. */
    private boolean warnOfServices(Policies policies, NodeConfig config) {
        Map<NamespacedName, String> refusals = ServiceAllocator.refusals(policies, config.serviceCidr());
        refusals.forEach((service, why) -> terminal.warn("service " + service + " would not be served: " + why));
        return refusals.isEmpty();
    }

    private void report(List<Problem> problems) {
        for (Problem problem : problems) {
            if (problem.isError()) {
                terminal.error(problem.toString());
            } else {
                terminal.warn(problem.toString());
            }
        }
    }

    private CgroupVersion version() {
        try {
            return cgroup != null ? cgroup : CgroupMounts.detect().version();
        } catch (KernelException e) {
            terminal.notice("this machine has no usable cgroups, so this is the plan for v2; see --cgroup");
            return CgroupVersion.V2;
        }
    }
}
