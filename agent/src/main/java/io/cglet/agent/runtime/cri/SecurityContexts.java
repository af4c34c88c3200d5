package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSecurityContext;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.NotReady;
import io.cglet.wire.Cri;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** A pod's security contexts in CRI's terms. A runtime confines only as far as it is told: it masks no path unasked. */
record SecurityContexts(Pod pod, StateDir stateDir, ImageConfig settings, OptionalLong userRange) {
    static final long IDS_PER_POD = 65_536;

    private static final List<String> MASKED = List.of(
            "/proc/asound",
            "/proc/acpi",
            "/proc/interrupts",
            "/proc/kcore",
            "/proc/keys",
            "/proc/latency_stats",
            "/proc/timer_list",
            "/proc/timer_stats",
            "/proc/sched_debug",
            "/proc/scsi",
            "/sys/firmware",
            "/sys/devices/virtual/powercap");
    private static final Path CPUS = Path.of("/sys/devices/system/cpu");
    private static final List<String> READ_ONLY =
            List.of("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger");
    private static final String APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/";

    /** Their counters would let a container watch the load of others. Only some processors have them. */
    static List<String> thermalThrottles(Path cpus) {
        return Io.get(() -> Folders.list(cpus)).stream()
                .filter(cpu -> String.valueOf(cpu.getFileName()).matches("cpu\\d+"))
                .map(cpu -> cpu.resolve("thermal_throttle"))
                .filter(Files::exists)
                .map(Path::toString)
                .toList();
    }

    List<Cri.IDMapping> idRanges() {
        return userRange.stream()
                .mapToObj(first -> Cri.IDMapping.newBuilder()
                        .setHost((int) first)
                        .setLength((int) IDS_PER_POD)
                        .build())
                .toList();
    }

    private Cri.NamespaceOption namespaces(JsonNode spec) {
        Cri.NamespaceMode pid =
                spec.path("shareProcessNamespace").asBoolean() ? Cri.NamespaceMode.POD : Cri.NamespaceMode.CONTAINER;
        return Cri.NamespaceOption.newBuilder()
                .setNetwork(pod.spec().hostNetwork() ? Cri.NamespaceMode.NODE : Cri.NamespaceMode.POD)
                .setIpc(spec.path("hostIPC").asBoolean() ? Cri.NamespaceMode.NODE : Cri.NamespaceMode.POD)
                .setPid(spec.path("hostPID").asBoolean() ? Cri.NamespaceMode.NODE : pid)
                .setUsers(Cri.UserNamespace.newBuilder()
                        .setMode(userRange.isPresent() ? Cri.NamespaceMode.POD : Cri.NamespaceMode.NODE)
                        .addAllUids(idRanges())
                        .addAllGids(idRanges()))
                .build();
    }

    private List<Long> groups() {
        PodSecurityContext context = pod.spec().securityContext();
        return Stream.concat(context.fsGroup().stream().boxed(), context.supplementalGroups().stream())
                .toList();
    }

    Cri.LinuxSandboxSecurityContext ofSandbox() {
        JsonNode spec = pod.document().path("spec");
        PodSecurityContext context = pod.spec().securityContext();
        Cri.LinuxSandboxSecurityContext.Builder security = Cri.LinuxSandboxSecurityContext.newBuilder()
                .setNamespaces(namespaces(spec))
                .setPrivileged(PodFields.isPrivileged(spec))
                .setSeccomp(Cri.SecurityProfile.newBuilder().setKind(Cri.SecurityProfile.ProfileType.RUNTIME_DEFAULT))
                .addAllGroups(groups())
                .setStrictGroups(PodFields.hasStrictGroups(spec));
        // containerd refuses a group without a user.
        context.runAsUser().ifPresent(user -> {
            security.setUser(Calls.number(user));
            context.runAsGroup().ifPresent(group -> security.setGroup(Calls.number(group)));
        });
        seLinux(spec.at("/securityContext/seLinuxOptions")).ifPresent(security::setSelinux);
        return security.build();
    }

    Cri.LinuxContainerSecurityContext ofContainer(String name, Cri.Image image) {
        JsonNode spec = pod.document().path("spec");
        // What the container sets lies over what the pod does.
        ObjectNode context = JsonNodeFactory.instance.objectNode();
        Stream.of(spec, PodFields.jsonOf(pod, name))
                .flatMap(it -> it.path("securityContext").propertyStream())
                .forEach(it -> context.set(it.getKey(), it.getValue()));

        Cri.LinuxContainerSecurityContext.Builder security = Cri.LinuxContainerSecurityContext.newBuilder()
                .setNamespaces(namespaces(spec))
                .setPrivileged(context.path("privileged").asBoolean())
                .setReadOnlyRoot(context.path("readOnlyRootFilesystem").asBoolean())
                .setNoNewPrivileges(!context.path("allowPrivilegeEscalation").asBoolean(true))
                .addAllGroups(groups())
                .setStrictGroups(PodFields.hasStrictGroups(spec))
                .setCapabilities(Cri.Capability.newBuilder()
                        .addAllAdd(capabilities(context.at("/capabilities/add")))
                        .addAllDrop(capabilities(context.at("/capabilities/drop"))))
                .setSeccomp(profile(
                                context.path("seccompProfile"),
                                file -> stateDir.seccompProfiles().resolve(file).toString())
                        .orElse(Cri.SecurityProfile.newBuilder()
                                .setKind(
                                        settings.seccompDefault()
                                                ? Cri.SecurityProfile.ProfileType.RUNTIME_DEFAULT
                                                : Cri.SecurityProfile.ProfileType.UNCONFINED)
                                .build()));
        if (!context.path("procMount").asText().equals("Unmasked")) {
            security.addAllMaskedPaths(MASKED)
                    .addAllMaskedPaths(thermalThrottles(CPUS))
                    .addAllReadOnlyPaths(READ_ONLY);
        }
        profile(PodFields.jsonOf(pod, name).at("/securityContext/appArmorProfile"), it -> it)
                .or(() -> annotatedAppArmor(name))
                .or(() -> profile(context.path("appArmorProfile"), it -> it))
                .ifPresent(security::setApparmor);
        seLinux(context.path("seLinuxOptions")).ifPresent(security::setSelinux);
        setUser(security, context, image);
        return security.build();
    }

    /** The runtime adds the prefix, and would pass over a name that has it twice: one that is to be dropped too. */
    private static List<String> capabilities(JsonNode names) {
        return names.valueStream()
                .map(name -> name.asText().toUpperCase(Locale.ROOT).replaceFirst("^CAP_", ""))
                .toList();
    }

    private static void setUser(Cri.LinuxContainerSecurityContext.Builder security, JsonNode context, Cri.Image image) {
        if (context.has("runAsUser")) {
            security.setUser(Calls.number(context.path("runAsUser").asLong()));
        } else if (image.getUserName().isEmpty()) {
            security.setUser(Calls.number(image.getUser().getValue()));
        } else {
            security.setUserName(image.getUserName());
        }
        if (context.has("runAsGroup")) {
            security.setGroup(Calls.number(context.path("runAsGroup").asLong()));
        }
        // An id is cut to 32 bits on its way to the kernel.
        if (context.path("runAsNonRoot").asBoolean() && (int) security.getUser().getValue() == 0) {
            String why = security.hasUser()
                    ? "it would run as root"
                    : "the image's user " + image.getUserName() + " is not a number, and might be root";
            throw new NotReady(
                    "CreateContainerConfigError", "container has runAsNonRoot and " + why + "; set runAsUser");
        }
    }

    private static Optional<Cri.SecurityProfile> profile(JsonNode json, UnaryOperator<String> locate) {
        Cri.SecurityProfile.Builder profile = Cri.SecurityProfile.newBuilder();
        return Optional.of(json)
                .filter(it -> it.has("type"))
                .map(it -> switch (it.path("type").asText()) {
                    case "Unconfined" -> profile.setKind(Cri.SecurityProfile.ProfileType.UNCONFINED);
                    case "Localhost" ->
                        profile.setKind(Cri.SecurityProfile.ProfileType.LOCALHOST)
                                .setName(
                                        locate.apply(it.path("localhostProfile").asText()));
                    default -> profile.setKind(Cri.SecurityProfile.ProfileType.RUNTIME_DEFAULT);
                })
                .map(Cri.SecurityProfile.Builder::build);
    }

    private Optional<Cri.SecurityProfile> annotatedAppArmor(String container) {
        return Optional.ofNullable(pod.metadata().annotations().get(APPARMOR_ANNOTATION + container))
                .flatMap(text -> profile(
                        JsonNodeFactory.instance
                                .objectNode()
                                .put(
                                        "type",
                                        text.equals("unconfined")
                                                ? "Unconfined"
                                                : text.startsWith("localhost/") ? "Localhost" : "RuntimeDefault")
                                .put("localhostProfile", text),
                        it -> it.substring("localhost/".length())));
    }

    private static Optional<Cri.SELinuxOption> seLinux(JsonNode json) {
        return Optional.of(json)
                .filter(it -> !it.isEmpty())
                .map(it -> Cri.SELinuxOption.newBuilder()
                        .setUser(it.path("user").asText())
                        .setRole(it.path("role").asText())
                        .setType(it.path("type").asText())
                        .setLevel(it.path("level").asText())
                        .build());
    }
}
