package io.cglet.agent.model.config;

import io.cglet.agent.model.api.AnnotationSyntax;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Overlays;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.document.Schema;
import io.cglet.agent.model.document.Spelling;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Reads a KubeletConfiguration. Bad input gives problems, never an exception. */
public final class ConfigReader {
    /** The kubelet starts with a field that it does not know, such as one of an older or newer release. */
    private static final Schema SCHEMA =
            Schema.of(ConfigReader.class, "KubeletConfiguration", "CrashLoopBackOff", "MemorySwap");

    static final String API_VERSION = "kubelet.config.k8s.io/v1beta1";
    static final String KIND = "KubeletConfiguration";
    private static final String MEMORY_QOS = "MemoryQoS";
    private static final String FAST_BACK_OFF = "ReduceDefaultCrashLoopBackOffDecay";
    /** Gates of fields that work here without them. */
    private static final Set<String> NEEDLESS_GATES = Set.of(
            "CustomCPUCFSQuotaPeriod",
            "KubeletCrashLoopBackOffMax",
            "PodLevelResources",
            "ContainerStopSignals",
            "KubeletPSI",
            "QOSReserved",
            "NodeSwap",
            "GracefulNodeShutdown",
            "GracefulNodeShutdownBasedOnPodPriority",
            "RotateKubeletServerCertificate",
            "ContainerRestartRules",
            "RestartAllContainersOnContainerExits",
            "EnvFiles",
            "HostnameOverride",
            "KubeletEnsureSecretPulledImages",
            "KubeletServiceAccountTokenForCredentialProviders",
            "MemoryManager",
            "DynamicResourceAllocation",
            "DRAExtendedResource",
            "ResourceHealthStatus",
            "KubeletPodResourcesGet",
            "KubeletPodResourcesDynamicResources",
            "CPUManagerPolicyOptions",
            "CPUManagerPolicyAlphaOptions",
            "CPUManagerPolicyBetaOptions");

    /** The configuration, which is empty if any of the problems is an error. */
    public record Result(Optional<NodeConfig> config, List<Problem> problems) {}

    private ConfigReader() {}

    public static Result read(Path file) {
        try {
            return read(file.toString(), Documents.load(file));
        } catch (IOException e) {
            return new Result(Optional.empty(), List.of(Documents.unreadable(file.toString(), e)));
        }
    }

    /** An empty file gives the defaults. */
    public static Result read(String sourceName, byte[] content) {
        return read(sourceName, List.of(new Overlays.Source(sourceName, content, true)));
    }

    /** Later sources override earlier ones. Relative paths start at the folder of {@code sourceName}. */
    static Result read(String sourceName, List<Overlays.Source> sources) {
        List<NodeConfig> configs = new ArrayList<>();
        List<String> ignored = new ArrayList<>();
        List<Problem> problems = new ArrayList<>(Overlays.read(sources, ConfigReader::checkKind, document -> {
            SCHEMA.check(document, KIND);
            configs.add(config(document, sourceName));
            ignored.addAll(ignored(document));
        }));
        if (problems.stream().anyMatch(Problem::isError)) {
            return new Result(Optional.empty(), List.copyOf(problems));
        }
        if (!ignored.isEmpty()) {
            problems.add(new Problem(
                    Problem.Severity.WARNING, sourceName, 0, "", "cglet ignores " + String.join(", ", ignored), ""));
        }
        return new Result(Optional.of(configs.isEmpty() ? NodeConfig.DEFAULTS : configs.get(0)), List.copyOf(problems));
    }

    private static void checkKind(Field document) {
        Field kind = document.get("kind");
        if (kind.hasText() && !kind.is(KIND)) {
            kind.error("must be " + KIND + ", not \"" + kind.text() + "\"", "");
        }
    }

    private static NodeConfig config(Field root, String sourceName) {
        NodeConfig defaults = NodeConfig.DEFAULTS;
        Field version = root.get("apiVersion");
        if (version.hasText() && !version.is(API_VERSION)) {
            version.error("must be " + API_VERSION, "");
        }
        root.get("maxPods").requireRange(0, Long.MAX_VALUE);
        int maxPods = (int) root.get("maxPods").integer().orElse(0);
        long pids = root.get("podPidsLimit").integer().orElse(-1);
        Field own = root.get("cglet");
        NodeConfig.Reservations reservations = ReservationFields.read(root);
        Eviction eviction = EvictionFields.read(root);
        return new NodeConfig(
                reservations,
                maxPods == 0 ? defaults.maxPods() : maxPods,
                pids > 0 ? OptionalLong.of(pids) : OptionalLong.empty(),
                new NodeConfig.Cpu(
                        !root.get("cpuCFSQuota").isFalse(),
                        duration(root.get("cpuCFSQuotaPeriod"), Duration.ofMillis(1), Duration.ofSeconds(1))
                                .orElse(defaults.cpu().cfsQuotaPeriod()),
                        own.get("cpuWeight").is("quadratic")),
                new NodeConfig.Memory(
                        root.get("featureGates", MEMORY_QOS).isTrue(),
                        throttlingFactor(root.get("memoryThrottlingFactor")),
                        root.get("singleProcessOOMKill").isTrue(),
                        own.get("memoryLow").isTrue(),
                        root.get("memorySwap", "swapBehavior").is("LimitedSwap"),
                        reservationPolicy(root)),
                backOff(root),
                containerLogs(root),
                path(root.get("staticPodPath"), sourceName),
                ShutdownConfig.read(root),
                switch (own.get("runtime").text()) {
                    case "host" -> Optional.of(RuntimeKind.HOST);
                    case "cri" -> Optional.of(RuntimeKind.CRI);
                    default -> Optional.empty();
                },
                NetworkFields.readOnlyPort(root),
                NetworkFields.observing(own, sourceName),
                eviction,
                AdmissionRules.read(root),
                CpuManagerFields.read(root, reservations),
                MemoryManagerConfig.read(root, reservations, eviction),
                defaultIo(own.get("defaultIo")),
                ImageConfig.read(root, sourceName),
                ClusterConfig.read(root, sourceName),
                NodeNetwork.read(root),
                NetworkFields.serviceCidr(own.get("serviceCIDR")),
                own.get("adjustments").is("report"),
                own.get("staticPods").isTrue(),
                root.get("failCgroupV1").isTrue());
    }

    /** Call it after {@link #config}: a field counts as ignored if that did not read it. */
    private static List<String> ignored(Field root) {
        List<String> names = new ArrayList<>(root.unreadKeys());
        names.removeIf(name -> name.equals("kind") || !SCHEMA.hasField(KIND, name));
        List<String> gates = List.of(MEMORY_QOS, FAST_BACK_OFF);
        for (Field gate : root.get("featureGates").entries()) {
            if (!gates.contains(gate.name()) && !(NEEDLESS_GATES.contains(gate.name()) && gate.isTrue())) {
                Spelling.within(2, gate.name(), gates)
                        .ifPresentOrElse(
                                meant -> gate.error("unknown feature gate", Spelling.didYouMean(meant)),
                                () -> names.add(gate.path()));
            }
        }
        return names;
    }

    private static List<PodAnnotations.IoRule> defaultIo(Field field) {
        return field.hasText() ? field.parse(AnnotationSyntax::io).orElse(List.of()) : List.of();
    }

    static int percent(Field field, int least, int most) {
        int percent = field.text().matches("[0-9]{1,3}%")
                ? Integer.parseInt(field.text().replace("%", ""))
                : -1;
        if (percent < least || percent > most) {
            field.error("must be a whole percentage from " + least + "% to " + most + "%", "write for example 50%");
        }
        return percent;
    }

    private static NodeConfig.MemoryReservation reservationPolicy(Field root) {
        return switch (root.get("memoryReservationPolicy").text()) {
            case "TieredReservation" -> NodeConfig.MemoryReservation.TIERED;
            case "None" -> NodeConfig.MemoryReservation.NONE;
            default ->
                root.get("featureGates", MEMORY_QOS).isTrue()
                        ? NodeConfig.MemoryReservation.HARD
                        : NodeConfig.MemoryReservation.NONE;
        };
    }

    private static double throttlingFactor(Field field) {
        if (!field.isPresent()) {
            return NodeConfig.DEFAULTS.memory().throttlingFactor();
        }
        double factor = field.text().matches("[0-9]+(\\.[0-9]+)?") ? Double.parseDouble(field.text()) : 0;
        if (factor <= 0 || factor > 1) {
            field.error("must be above 0 and at most 1", "");
        }
        return factor;
    }

    private static BackOffTiming backOff(Field root) {
        BackOffTiming standard = NodeConfig.DEFAULTS.backOff();
        boolean fast = root.get("featureGates", FAST_BACK_OFF).isTrue();
        // With its own gate on, the kubelet defaults the maximum to 5 minutes, which wins over the faster series' 1.
        boolean lowMax =
                fast && !root.get("featureGates", "KubeletCrashLoopBackOffMax").isTrue();
        Field period = root.get("crashLoopBackOff", "maxContainerRestartPeriod");
        Duration max = duration(period, Duration.ofSeconds(1), standard.max())
                .orElse(lowMax ? Duration.ofMinutes(1) : standard.max());
        return new BackOffTiming(fast ? Duration.ofSeconds(1) : standard.initial(), max, standard.reset());
    }

    private static NodeConfig.ContainerLogs containerLogs(Field root) {
        NodeConfig.ContainerLogs defaults = NodeConfig.DEFAULTS.containerLogs();
        Field size = root.get("containerLogMaxSize");
        long bytes = size.quantity().map(Quantity::value).orElse(defaults.maxBytes());
        if (bytes <= 0) {
            size.error("must be above 0", "write for example 10Mi");
        }
        Field files = root.get("containerLogMaxFiles");
        files.requireRange(2, Long.MAX_VALUE);
        return new NodeConfig.ContainerLogs(bytes, (int) files.integer().orElse(defaults.maxFiles()));
    }

    /** As in the kubelet, a relative path starts at the configuration's folder. */
    static Optional<Path> path(Field field, String sourceName) {
        try {
            return field.hasText() ? Optional.of(Path.of(sourceName).resolveSibling(field.text())) : Optional.empty();
        } catch (InvalidPathException e) {
            field.error("is not a path", "");
            return Optional.empty();
        }
    }

    /** As in the kubelet, zero stands for the default. */
    static Duration durationOr(Field field, Duration most, Duration usual) {
        return duration(field, Duration.ZERO, most).filter(it -> !it.isZero()).orElse(usual);
    }

    static Optional<Duration> duration(Field field, Duration least, Duration most) {
        try {
            Duration duration = GoDuration.parse(field.text());
            if (duration.compareTo(least) < 0 || duration.compareTo(most) > 0) {
                field.error(
                        field.text() + " is not from " + GoDuration.format(least) + " to " + GoDuration.format(most),
                        "");
            }
            return Optional.of(duration);
        } catch (IllegalArgumentException e) {
            return Optional.empty(); // absent, or the schema has reported it
        }
    }
}
