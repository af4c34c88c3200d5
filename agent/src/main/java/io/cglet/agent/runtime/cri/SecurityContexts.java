package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodNamespaces;
import io.cglet.agent.model.api.PodSecurityContext;
import io.cglet.agent.model.api.SecurityContext;
import io.cglet.agent.model.api.SecurityContext.Profile;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.NotReady;
import io.cglet.wire.Cri;
import io.cglet.wire.Cri.SecurityProfile.ProfileType;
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

    private Cri.NamespaceOption namespaces() {
        PodNamespaces asked = pod.spec().namespaces();
        Cri.NamespaceMode pid = asked.shareProcessNamespace() ? Cri.NamespaceMode.POD : Cri.NamespaceMode.CONTAINER;
        return Cri.NamespaceOption.newBuilder()
                .setNetwork(mode(asked.hostNetwork()))
                .setIpc(mode(asked.hostIpc()))
                .setPid(asked.hostPid() ? Cri.NamespaceMode.NODE : pid)
                .setUsers(Cri.UserNamespace.newBuilder()
                        .setMode(mode(userRange.isEmpty()))
                        .addAllUids(idRanges())
                        .addAllGids(idRanges()))
                .build();
    }

    /** A pod that shares one PID namespace, its own or the machine's, shows the target's processes as it is. */
    private Cri.NamespaceOption namespacesWith(RuntimeIds target) {
        Cri.NamespaceOption usual = namespaces();
        return usual.getPid() == Cri.NamespaceMode.CONTAINER
                ? usual.toBuilder()
                        .setPid(Cri.NamespaceMode.TARGET)
                        .setTarget(target.bareId())
                        .build()
                : usual;
    }

    private static Cri.NamespaceMode mode(boolean ofHost) {
        return ofHost ? Cri.NamespaceMode.NODE : Cri.NamespaceMode.POD;
    }

    private List<Long> groups() {
        PodSecurityContext context = pod.spec().securityContext();
        return Stream.concat(context.fsGroup().stream().boxed(), context.supplementalGroups().stream())
                .toList();
    }

    Cri.LinuxSandboxSecurityContext ofSandbox() {
        SecurityContext context = pod.spec().securityContext().defaults();
        var security = Cri.LinuxSandboxSecurityContext.newBuilder()
                .setNamespaces(namespaces())
                // The runtime checks a privileged container against the description that comes with it, so an ephemeral
                // one counts.
                .setPrivileged(pod.spec()
                        .withEphemeral()
                        .anyMatch(it -> it.securityContext().privileged()))
                .setSeccomp(profile(new Profile(Profile.Type.RUNTIME_DEFAULT, ""), it -> it))
                .addAllGroups(groups())
                .setStrictGroups(pod.spec().securityContext().strictGroups());
        // containerd refuses a group without a user.
        context.runAsUser().ifPresent(user -> {
            security.setUser(Calls.number(user));
            context.runAsGroup().ifPresent(group -> security.setGroup(Calls.number(group)));
        });
        seLinux(context).ifPresent(security::setSelinux);
        return security.build();
    }

    Cri.LinuxContainerSecurityContext ofContainer(Container container, Cri.Image image, Optional<RuntimeIds> target) {
        SecurityContext context = pod.spec().securityContext().effectiveFor(container);
        Profile seccomp = context.seccompProfile()
                .orElse(new Profile(
                        settings.seccompDefault() ? Profile.Type.RUNTIME_DEFAULT : Profile.Type.UNCONFINED, ""));
        var security = Cri.LinuxContainerSecurityContext.newBuilder()
                .setNamespaces(target.map(this::namespacesWith).orElseGet(this::namespaces))
                .setPrivileged(context.privileged())
                .setReadOnlyRoot(context.readOnlyRootFilesystem())
                .setNoNewPrivileges(!context.allowPrivilegeEscalation())
                .addAllGroups(groups())
                .setStrictGroups(pod.spec().securityContext().strictGroups())
                .setCapabilities(Cri.Capability.newBuilder()
                        .addAllAdd(capabilities(context.capabilities().add()))
                        .addAllDrop(capabilities(context.capabilities().drop())))
                .setSeccomp(profile(seccomp, file -> seccompProfile(file).toString()));
        if (!context.unmaskedProcMount()) {
            security.addAllMaskedPaths(MASKED)
                    .addAllMaskedPaths(thermalThrottles(CPUS))
                    .addAllReadOnlyPaths(READ_ONLY);
        }
        container
                .securityContext()
                .appArmorProfile()
                .or(() -> annotatedAppArmor(container.name()))
                .or(context::appArmorProfile)
                .ifPresent(appArmor -> security.setApparmor(profile(appArmor, it -> it)));
        seLinux(context).ifPresent(security::setSelinux);
        setUser(security, context, image);
        return security.build();
    }

    /** The runtime adds the prefix, and would pass over a name that has it twice: one that is to be dropped too. */
    private static List<String> capabilities(List<String> names) {
        return names.stream()
                .map(name -> name.toUpperCase(Locale.ROOT).replaceFirst("^CAP_", ""))
                .toList();
    }

    private static void setUser(
            Cri.LinuxContainerSecurityContext.Builder security, SecurityContext context, Cri.Image image) {
        if (context.runAsUser().isPresent() || image.getUserName().isEmpty()) {
            security.setUser(
                    Calls.number(context.runAsUser().orElse(image.getUser().getValue())));
        } else {
            security.setUserName(image.getUserName());
        }
        context.runAsGroup().ifPresent(group -> security.setGroup(Calls.number(group)));
        // An id is cut to 32 bits on its way to the kernel.
        if (context.runAsNonRoot().orElse(false) && (int) security.getUser().getValue() == 0) {
            String why = security.hasUser()
                    ? "it would run as root"
                    : "the image's user " + image.getUserName() + " is not a number, and might be root";
            throw new NotReady(
                    "CreateContainerConfigError", "container has runAsNonRoot and " + why + "; set runAsUser");
        }
    }

    private static Cri.SecurityProfile.Builder profile(Profile profile, UnaryOperator<String> locate) {
        return Cri.SecurityProfile.newBuilder()
                .setKind(
                        switch (profile.type()) {
                            case RUNTIME_DEFAULT -> ProfileType.RUNTIME_DEFAULT;
                            case UNCONFINED -> ProfileType.UNCONFINED;
                            case LOCALHOST -> ProfileType.LOCALHOST;
                        })
                .setName(profile.type() == Profile.Type.LOCALHOST ? locate.apply(profile.localhostProfile()) : "");
    }

    /** Tools that install profiles for a kubelet put them in its folder. */
    private Path seccompProfile(String file) {
        Path own = stateDir.seccompProfiles().resolve(file);
        Path kubelets = RootDir.KUBELETS.path().resolve("seccomp").resolve(file);
        return Files.notExists(own) && Files.exists(kubelets) ? kubelets : own;
    }

    private Optional<Profile> annotatedAppArmor(String container) {
        return Optional.ofNullable(pod.metadata().annotations().get(PodAnnotations.APPARMOR + container))
                .map(text -> text.startsWith("localhost/")
                        ? new Profile(Profile.Type.LOCALHOST, text.substring("localhost/".length()))
                        : new Profile(
                                text.equals("unconfined") ? Profile.Type.UNCONFINED : Profile.Type.RUNTIME_DEFAULT,
                                ""));
    }

    private static Optional<Cri.SELinuxOption> seLinux(SecurityContext context) {
        return context.seLinuxOptions()
                .filter(it -> !it.isEmpty())
                .map(it -> Cri.SELinuxOption.newBuilder()
                        .setUser(it.user())
                        .setRole(it.role())
                        .setType(it.type())
                        .setLevel(it.level())
                        .build());
    }
}
